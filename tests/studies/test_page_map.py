"""The map of `explore`'s page, in headless Chromium, and the order of a topic's documents."""

import itertools
import json
import re

import numpy as np
import pytest

import w2vcli
from tests import samples
from tests.studies.test_page import browser, expect, find, listed  # noqa: F401
from w2vcli.runtime import limits
from w2vcli.runtime.arrays import unit
from w2vcli.studies.page import content

pytestmark = pytest.mark.xdist_group("browser")
WORDS = 900
ON_PAGE = 600
CLUSTERS = 20
STRAY = 21  # a word that is laid out far from its neighbours
# Notes where the last drawing of the map put its text and its rings, in the window's pixels.
WATCH_CANVAS = """
const drawing = CanvasRenderingContext2D.prototype;
function watch(name, note) {
  const original = drawing[name];
  drawing[name] = function (...given) {
    if (this.canvas.id === "canvas") note(this.canvas.getBoundingClientRect(), ...given);
    original.apply(this, given);
  };
}
watch("putImageData", () => { window.drawn = { texts: {}, rings: [] }; });
watch("fillText", (box, text, x, y) => { drawn.texts[text] = [box.x + x, box.y + y]; });
watch("arc", (box, x, y) => drawn.rings.push([box.x + x, box.y + y]));
"""


def word(row):
    return f"{'abcdefghijklmnopqrst'[row % CLUSTERS]}wordy{row}"


def crowded_layout():
    """Clusters side by side, nearer to each other than a name is wide."""
    clusters = np.arange(ON_PAGE) % CLUSTERS
    corners = np.column_stack([0.2 + 0.12 * (clusters % 5), 0.05 + 0.23 * (clusters // 5)])
    places = corners + np.random.default_rng(1).random((ON_PAGE, 2)) * [0.1, 0.2]
    places[STRAY] = [1, 1]
    return places


def data_of(path):
    return json.loads(re.search('type="application/json">(.*?)</script>', path.read_text("utf-8"))[1])


@pytest.fixture(scope="module")
def words(tmp_path_factory):
    """Unit vectors, and their page, which lacks the last third of them."""
    folder = tmp_path_factory.mktemp("map")
    noise = 0.05 * np.random.default_rng(1).normal(size=(WORDS, CLUSTERS))
    vectors = unit(np.eye(CLUSTERS)[np.arange(WORDS) % CLUSTERS] + noise)
    lines = [" ".join([word(row), *map(str, vector)]) for row, vector in enumerate(vectors)]
    samples.write_lines(folder / "words.vec", [f"{WORDS} {CLUSTERS}", *lines])
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(limits, "PAGE_POINTS", ON_PAGE)
        patch.setattr(content, "flatten", lambda *_: crowded_layout())
        w2vcli.load(folder / "words.vec").explore(folder / "page.html")
    return vectors, folder / "page.html"


@pytest.fixture(scope="module")
def window(browser):  # noqa: F811
    page = browser.new_page(viewport={"width": 1280, "height": 800}, has_touch=True)
    page.add_init_script(WATCH_CANVAS)
    yield page
    page.close()


@pytest.fixture
def page(window, words):
    """At the overview. No test may cause an error in it."""
    faults = []
    window.once("pageerror", lambda error: faults.append(error))
    window.goto("about:blank")
    window.goto(words[1].as_uri())
    drawn(window)
    yield window
    assert faults == []


def drawn(page):
    return page.evaluate("new Promise(done => requestAnimationFrame(() => requestAnimationFrame(() => done(drawn))))")


def middle(box):
    return np.array([box["x"] + box["width"] / 2, box["y"] + box["height"] / 2])


def is_in(box, point):
    return (np.abs(point - middle(box)) <= [box["width"] / 2, box["height"] / 2]).all()


def name_boxes(page):
    return page.eval_on_selector_all("#names a", "links => links.map(link => link.getBoundingClientRect().toJSON())")


def assert_marked_in_view(page, keys):
    drawing = drawn(page)
    canvas = page.locator("#canvas").bounding_box()
    assert len(drawing["rings"]) == len(keys) and set(keys) <= set(drawing["texts"])
    for ring in drawing["rings"]:
        assert is_in(canvas, ring)
        assert not any(is_in(name, ring) for name in name_boxes(page))


def test_a_words_neighbours_are_the_nearest_on_the_page_and_can_be_followed(page, words):
    vectors = words[0]
    assert "the nearest among these" in page.inner_text("main")
    assert np.argsort(-vectors @ vectors[0])[:11].max() >= ON_PAGE  # some of the model's nearest are left out
    find(page, word(0))
    row = 0
    for _ in range(3):
        expect(page.locator("h2")).to_have_text(word(row))
        nearest = np.argsort(-vectors[:ON_PAGE] @ vectors[row])[1:11]
        assert listed(page) == [word(other) for other in nearest]
        row = nearest[-1]
        page.click("tbody td:first-child a >> nth=-1")


@pytest.mark.parametrize("row", [0, STRAY])
def test_a_typed_word_and_its_neighbours_are_marked_in_view(page, row):
    find(page, word(row))
    expect(page.locator("h2")).to_have_text(word(row))
    assert_marked_in_view(page, [word(row), *listed(page)])


def test_the_hits_of_a_search_are_marked_in_view(page):
    for _ in range(6):
        page.press("#canvas", "+")
    find(page, "bwordy2")
    expect(page.locator("h2")).to_contain_text("bwordy2")
    assert word(STRAY) in listed(page)
    assert_marked_in_view(page, listed(page))


def test_a_click_on_a_words_text_opens_that_word(page):
    """First a plain label of the overview, and then the labels of neighbours."""
    for _ in range(4):
        text, point = list(drawn(page)["texts"].items())[5]
        page.mouse.click(*point)
        expect(page.locator("h2")).to_have_text(text)


def test_each_cluster_has_its_own_name_on_it(page, words):
    topics = data_of(words[1])["views"]["words"]["topics"]
    canvas = page.locator("#canvas").bounding_box()
    points = middle(canvas) + (crowded_layout() - 0.5) * 0.92 * min(canvas["width"], canvas["height"])
    boxes = name_boxes(page)
    texts = page.locator("#names a:visible").all_inner_texts()
    assert len(texts) == len(topics) == CLUSTERS
    for topic, text, box in zip(topics, texts, boxes):
        assert next(iter(topic["words"].values()))[0] in text
        assert np.linalg.norm(points - middle(box), axis=1).argmin() in topic["members"]
    for a, b in itertools.combinations(boxes, 2):
        assert a["right"] <= b["left"] or b["right"] <= a["left"] or a["bottom"] <= b["top"] or b["bottom"] <= a["top"]


def test_a_drag_from_a_name_moves_the_map_and_a_click_opens_the_topic(page):
    start = middle(name_boxes(page)[0])
    page.mouse.move(*start)
    page.mouse.down()
    page.mouse.move(*(start + 20), steps=4)
    page.mouse.up()
    drawn(page)
    assert middle(name_boxes(page)[0]) == pytest.approx(start + 20, abs=1)
    assert "group" not in page.url
    page.mouse.click(*(start + 20))
    expect(page.locator("h2")).to_have_text("Topic 1")


def test_a_pinch_from_a_name_zooms_the_map(page):
    x, y = middle(name_boxes(page)[0])
    before = drawn(page)["texts"]
    touches = page.context.new_cdp_session(page)
    for kind, spread in [("touchStart", 40), ("touchMove", 60), ("touchMove", 80)]:
        fingers = [{"id": 0, "x": x, "y": y}, {"id": 1, "x": x + spread, "y": y}]
        touches.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": fingers})
    touches.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
    after = drawn(page)["texts"]
    heights = np.array([[before[text][1], after[text][1]] for text in before.keys() & after.keys()])
    assert np.ptp(heights[:, 1]) == pytest.approx(2 * np.ptp(heights[:, 0]), rel=0.02)
    assert "group" not in page.url


def test_typical_documents_are_not_the_shortest_nor_between_topics(page, tmp_path, cli):
    """The two words of a `short` post lie at its topic's very centre, and a `mixed` post is long."""
    vectors = ["4 3", "cat 1 0 0.3", "dog 1 0 -0.3", "bus 0 1 0.3", "car 0 1 -0.3"]
    posts = []
    for first, second, foreign in [("cat", "dog", "bus"), ("bus", "car", "cat")]:
        for copy in range(3):
            posts.append({"id": f"short-{first}{copy}", "text": f"{first} {second}"})
            posts.append({"id": f"full-{first}{copy}", "text": f"{first} {first} {second} " * 5})
        posts.append({"id": f"mixed-{first}", "text": f"{first} {second} " * 12 + f"{foreign} " * 3})
    samples.write_lines("words.vec", vectors)
    samples.write_lines("posts.jsonl", map(json.dumps, posts))
    cli("index words.vec posts.jsonl -o posts.w2v")
    printed = cli("topics posts.w2v -k 2 --json --html topics.html").out.splitlines()
    page.goto((tmp_path / "topics.html").as_uri() + "#group=1")
    assert [key.split("-")[0] for key in listed(page)] == ["full"] * 3 + ["mixed"] + ["short"] * 3
    assert json.loads(printed[0])["typical"] == listed(page)[0]
