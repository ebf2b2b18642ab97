"""The page of `explore`, in headless Chromium. No test may cause a console error or a request."""

import contextlib
import itertools
import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import w2vcli
from tests import samples
from tests.running import run
from w2vcli.runtime import limits
from w2vcli.search.folding import folded
from w2vcli.studies import layout

sync_api = pytest.importorskip("playwright.sync_api")
expect = sync_api.expect
pytestmark = pytest.mark.xdist_group("browser")
MARKUP = '</script><img src=x onerror="document.title=1"><!--<script> &amp; $title #a=b&c'
TWO_FRAMES = "new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))"
FILLER = "Nothing to see here.\n" * 80
TEXTS = {
    "long": f"{FILLER}Encryption matters.\n{FILLER}Strong encryption, weak ENCRYPTION; no encryptions.",
    "agency": "The NSA’s cat can’t use C++ 3.10 by e-mail.",
    "parts": "An unsafe category of training, in C. We can count to 3 online.",
    "accents": "A nai\u0308ve café in İstanbul, on the Straße to Łódź.",
    "country": "France is big. " * 10,
    "chinese": "我们在北京大学学习Python语言。",
    "thai": "ฉันชอบกินข้าวผัด",
    "arabic": "ذهب إلى المَدْرَسَة ٢٠٢٤",
}
# Machado et al., 2009: how linear RGB is seen with protanopia, deuteranopia and tritanopia.
VISIONS = [
    np.eye(3),
    [[0.152, 1.053, -0.205], [0.115, 0.786, 0.099], [-0.004, -0.048, 1.052]],
    [[0.367, 0.861, -0.228], [0.280, 0.673, 0.047], [-0.012, 0.043, 0.969]],
    [[1.256, -0.077, -0.179], [-0.078, 0.931, 0.148], [0.005, 0.691, 0.304]],
]


@pytest.fixture(scope="module")
def browser():
    if not (program := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("there is no chromium on PATH")
    with sync_api.sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=["--disable-quic"])


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("page")
    posts = [
        {"id": f"{samples.topic_of(n)}{n}", "label": samples.topic_of(n), "text": f"{text}\nlast{n} {MARKUP}"}
        for n, text in enumerate(samples.planted())
    ]
    posts[0] |= {"id": MARKUP, "label": MARKUP}
    for post, (name, text) in zip(posts[-len(TEXTS) :], TEXTS.items()):
        post |= {"id": f"train-{name}", "text": f"{post['text']}\n{text}"}
    corpus = samples.write_lines(folder / "posts.jsonl", map(json.dumps, posts))
    model = w2vcli.train(corpus, "docmodel", dim=16, output=folder / "m.w2v")
    run("explore m.w2v -o page.html -k 4 --corpus posts.jsonl", cwd=folder)
    return model, folder / "page.html"


@contextlib.contextmanager
def watched_page(browser, path, address="", **window):
    faults = []
    page = browser.new_page(**window)
    url = Path(path).resolve().as_uri()
    page.on("console", lambda message: faults.append(message.text) if message.type == "error" else None)
    page.on("pageerror", lambda error: faults.append(error))
    page.on("request", lambda request: None if request.url.startswith(url) else faults.append(request.url))
    page.goto(url + address)
    page.evaluate(TWO_FRAMES)
    yield page
    page.close()
    assert faults == []


@pytest.fixture
def visit(browser, site):
    with contextlib.ExitStack() as pages:

        def opened(address="", path=site[1], **window):
            return pages.enter_context(watched_page(browser, path, address, **window))

        yield opened


@pytest.fixture(scope="module")
def shared_page(browser, site):
    with watched_page(browser, site[1]) as page:
        yield page


@pytest.fixture
def go(shared_page, site):
    """Takes the one shared page to an address, which is far quicker than opening another."""

    def gone(address="", size=(1280, 800)):
        shared_page.set_viewport_size({"width": size[0], "height": size[1]})
        shared_page.goto(f"{site[1].as_uri()}#{address}")
        shared_page.evaluate(TWO_FRAMES)
        return shared_page

    return gone


def find(page, text):
    page.fill("#query", text)
    page.press("#query", "Enter")


def listed(page):
    return page.locator("tbody td:first-child a").all_text_contents()


def test_a_word_its_neighbours_and_the_way_back(visit, site):
    model = site[0]
    page = visit("#view=words")
    word = next(key for key in model.keys if key[0] == "a")
    find(page, f" {word.upper()}")
    expect(page.locator("h2")).to_have_text(word)
    keys, cosines = zip(*model.nearest(word))
    assert listed(page) == list(keys) and f"count {model.counts[word]:,}" in page.inner_text("main")
    assert list(map(float, page.locator("tbody td:nth-child(3)").all_text_contents())) == pytest.approx(
        cosines, abs=1e-4
    )
    page.click("tbody a")
    expect(page.locator("h2")).to_have_text(keys[0])
    page.go_back()
    expect(page.locator("h2")).to_have_text(word)


def test_an_analogy(visit, site):
    model = site[0]
    page = visit("#view=words")
    words = [next(key for key in model.keys if key[0] == letter) for letter in "ab"]
    words.append(model.nearest(words[0], 1)[0][0])
    for field, word in zip(page.locator("#analogy input").all(), words):
        field.fill(word)
    page.click("#analogy button")
    expect(page.locator("h2")).to_contain_text("is to")
    expected = dict(model.analogy(*words, k=20))
    assert float(page.inner_text("tbody td:nth-child(3)")) == pytest.approx(expected[listed(page)[0]], abs=0.01)
    assert expected[listed(page)[0]] > max(expected.values()) - 0.01


def test_the_keyboard_reaches_a_topic_a_document_and_the_map(visit, site):
    page = visit()

    def tab_to(selector):
        for _ in range(20):
            page.keyboard.press("Tab")
            if page.locator(f"{selector}:focus").count():
                assert page.evaluate("getComputedStyle(document.activeElement).outlineStyle") == "solid"
                return
        raise AssertionError(selector)

    tab_to("#canvas")
    before = page.locator("#names a").first.get_attribute("style")
    page.keyboard.press("+")
    expect(page.locator("#names a").first).not_to_have_attribute("style", before)
    tab_to("tbody a")
    page.keyboard.press("Enter")
    expect(page.locator("h2")).to_have_text("Topic 1")
    page.click("text=Show more")
    keys = listed(page)
    assert len(keys) == 60
    page.keyboard.press("Enter")  # the focus has moved to the first of the new rows
    expect(page.locator("h2")).to_have_text(keys[50])
    page.reload()
    assert listed(page) == [key for key, _ in site[0].nearest(keys[50], source="docs", to="docs")]
    assert "\nlast" in page.inner_text(".text")


def test_only_a_chosen_topics_points_take_the_pointer(visit):
    page = visit()
    boxes = [name.bounding_box() for name in page.locator("#names a").all()[:2]]
    chosen, other = ((box["x"] + box["width"] / 2, box["y"] + box["height"] / 2) for box in boxes)
    page.mouse.click(*chosen)
    expect(page.locator("h2")).to_have_text("Topic 1")
    page.click("text=Show more")
    members = listed(page)
    page.evaluate("document.getElementById('names').hidden = true")  # a name lies on one of its own points
    page.mouse.move(*other)
    expect(page.locator("#tip")).to_be_hidden()
    page.mouse.move(*chosen)
    hovered = page.inner_text("#tip").split(": ")[0]
    page.mouse.click(*chosen)
    page.mouse.move(0, 0)
    expect(page.locator("h2")).to_have_text(hovered)
    assert hovered in members


def test_search_reads_whole_texts_and_markup_stays_text(visit):
    page = visit("#colour=label")
    expect(page.locator("tbody tr").last).to_contain_text(MARKUP)
    find(page, "LAST0")
    expect(page.locator("mark")).to_have_text("last0")
    page.click("tbody a")
    expect(page.locator("h2")).to_have_text(MARKUP)
    assert page.inner_text(".text").endswith(MARKUP) and not page.locator("img").count()


@pytest.mark.parametrize(
    ("query", "name", "marked"),
    [
        ("nsa", "agency", ["NSA"]),
        ("cat,", "agency", ["cat"]),
        ("can't", "agency", ["can’t"]),
        ("can", "parts", ["can"]),
        ("c++ 3.10 E-Mail", "agency", ["C++", "3.10", "e-mail"]),
        ("“unsafe category”", "parts", ["unsafe category"]),
        ("email", "agency", ["e-mail"]),
        ("on-line", "parts", ["online"]),
        ("naive CAFE", "accents", ["naïve", "café"]),
        ("istanbul strasse lodz", "accents", ["İstanbul", "Straße", "Łódź"]),
        ("北京 python", "chinese", ["北京", "Python"]),
        ("ข้าว", "thai", ["ข้าว"]),
        ("المدرسه 2024", "arabic", ["المَدْرَسَة", "٢٠٢٤"]),
    ],
)
def test_search_finds_whole_words_however_they_are_written(go, query, name, marked):
    page = go()
    find(page, query)
    expect(page.locator("h2")).to_have_text(f"1 document with “{query}”")
    assert listed(page) == [f"train-{name}"]
    assert page.locator("mark").all_text_contents() == marked


@pytest.mark.parametrize("query", ["train", "categ", "“category unsafe”", "京北", "?!"])
def test_search_finds_no_id_part_of_a_word_or_other_order(go, query):
    page = go()
    find(page, query)
    expect(page.locator("h2")).to_have_text(f"0 documents with “{query}”")


def test_the_command_lines_folded_forms_are_found(go):
    query = " ".join(map(folded, TEXTS["accents"].split()))
    page = go()
    find(page, query)
    expect(page.locator("h2")).to_have_text(f"1 document with “{query}”")


@pytest.mark.parametrize("size", [(1280, 800), (375, 667)])
def test_an_opened_hit_has_every_match_marked_and_leads_back(go, size):
    page = go("find=encryption", size)
    page.click("tbody a")
    marks = page.locator(".text mark")
    expect(marks).to_have_text(["Encryption", "encryption", "ENCRYPTION"])
    expect(marks.first).to_be_in_viewport(ratio=1)
    expect(marks.last).not_to_be_in_viewport()
    expect(page.locator("#query")).to_have_value("encryption")
    page.click("text=Next match")
    expect(marks.nth(1)).to_be_in_viewport(ratio=1)
    expect(page.locator("text=← Hits")).to_be_in_viewport()
    page.click("text=← Hits")
    expect(page.locator("h2")).to_have_text("1 document with “encryption”")


@pytest.mark.parametrize(
    ("address", "heading"),
    [
        ("view=words&find=Frnace", "France"),
        ("view=words&find=France,", "France"),
        ("view=words&a=Frnace&b=a1&c=a2", "France is to a1 as a2 is to …"),
        ("find=big Frnace", "1 document with “big france”"),
        ("find=train-thai", "train-thai"),
    ],
)
def test_near_spellings_are_links(go, address, heading):
    page = go(address)
    page.click("#spellings a")
    expect(page.locator("h2")).to_have_text(heading)


def place_in(page):
    """The heading, the list's length and how far it is scrolled, and a picture of the map."""
    page.mouse.move(0, 0)
    page.evaluate(TWO_FRAMES)
    return page.inner_text("h2"), len(listed(page)), page.evaluate("[panel.scrollTop, canvas.toDataURL()]")


def test_back_and_other_colours_keep_the_zoom_the_list_and_the_topic(visit):
    page = visit("#group=1")
    page.click("[aria-label='Zoom in']", click_count=2)
    page.click("text=Show more")
    member = page.locator("tbody td:first-child a").nth(52)
    member.scroll_into_view_if_needed()
    before = place_in(page)
    for go_back in (page.go_back, page.locator("text=← Topic 1").click):
        member.click()
        expect(page.locator("h3")).to_have_text("Nearest documents")
        go_back()
        expect(page.locator("h2")).to_have_text("Topic 1")
        assert place_in(page) == before
    page.select_option("#colour", "label")
    expect(page.locator("th").last).to_have_text("Label")
    expect(member).to_be_in_viewport()
    assert place_in(page)[:2] == before[:2]
    page.select_option("#colour", "topic")
    expect(page.locator("th").last).to_have_text("Topic")
    assert place_in(page) == before


@pytest.mark.parametrize("size", [(1280, 800), (375, 667)])
def test_the_reader_takes_the_whole_window_and_only_one_box_scrolls(go, size):
    window = {"width": size[0], "height": size[1]}
    page = go("key=train-long", size)
    scrolling = """[...document.querySelectorAll('*')]
        .filter(box => box.scrollHeight > box.clientHeight && /auto|scroll/.test(getComputedStyle(box).overflowY))
        .map(box => box.id)"""
    assert page.evaluate(scrolling) == ["panel"]
    page.click("text=Whole window")
    expect(page.locator("#canvas")).to_be_hidden()
    assert page.locator("main").bounding_box() == {"x": 0, "y": 0, **window}
    assert page.evaluate(scrolling) == ["panel"]
    page.click("button:text('Nearest')")
    expect(page.locator("h3")).to_be_in_viewport()
    page.keyboard.press("Escape")
    expect(page.locator("#canvas")).to_be_visible()


def test_a_narrow_window_has_both_the_map_and_the_list(visit):
    page = visit("#group=1", viewport={"width": 400, "height": 700})
    drawn, panel = (page.locator(part).bounding_box() for part in ("#canvas", "main"))
    assert min(drawn["height"], panel["height"]) > 240 and panel["y"] + panel["height"] <= 700
    assert page.evaluate("[document.documentElement.scrollWidth, panel.scrollWidth]") == [400, 400]


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_twenty_topics_can_be_told_apart(visit, site, scheme):
    site[0].explore("twenty.html", k=20)
    page = visit(path="twenty.html", color_scheme=scheme)
    assert len(set(page.eval_on_selector_all("main .symbol", "all => all.map(symbol => symbol.toDataURL())"))) == 20
    styles = "['--paper', '--colours'].map(name => getComputedStyle(panel).getPropertyValue(name)).join(' ')"
    shown = np.array([list(bytes.fromhex(colour[1:])) for colour in page.evaluate(styles).split()]) / 255
    linear = np.where(shown < 0.04045, shown / 12.92, ((shown + 0.055) / 1.055) ** 2.4)
    paper, *lights = linear @ [0.2126, 0.7152, 0.0722] + 0.05
    assert all(max(light / paper, paper / light) >= 3 for light in lights)
    for vision in VISIONS:
        seen = (linear[1:] @ np.transpose(vision)).clip(0, 1)
        x, y, z = np.cbrt(np.array([[0.434, 0.376, 0.190], [0.213, 0.715, 0.072], [0.018, 0.109, 0.873]]) @ seen.T)
        colours = np.column_stack([116 * y, 500 * (x - y), 200 * (y - z)])  # CIELAB
        assert min(np.linalg.norm(a - b) for a, b in itertools.combinations(colours, 2)) > 20


def test_a_large_model_is_cut_and_says_so(visit, site, monkeypatch):
    monkeypatch.setattr(limits, "PAGE_POINTS", 50)
    site[0].explore("cut.html")
    page = visit(path="cut.html")
    assert "sample of 50 of 240 documents" in page.inner_text("main") and "--corpus" in page.inner_text("main")
    page.click("tbody a")
    page.click("tbody td:first-child a >> nth=-1")
    expect(page.locator("h3").first).to_have_text("Nearest documents")
    assert len(listed(page)) == 10 and "sample of 50" in page.inner_text("main")


def test_topics_writes_the_same_page_and_the_least_model_opens(visit, site, cli):
    printed = cli(f"topics {site[1].with_name('m.w2v')} --of words -k 3 --html topics.html").rows
    page = visit(path="topics.html")
    assert page.locator("tbody td:last-child").all_text_contents() == [row[3].replace(" ", ", ") for row in printed]
    samples.write_lines("one.vec", ["1 2", "alone 1 0"])
    cli("explore one.vec -o one.html")
    expect(visit("#key=alone", "one.html").locator("main")).to_contain_text("Nothing is near it")


def test_a_corpus_that_is_not_the_models_is_refused(site, cli, corpus):
    assert "lacks 240 of" in cli(f"explore {site[1].with_name('m.w2v')} -o p.html --corpus corpus.txt", code=1).err


def test_a_large_layout_keeps_groups_together(monkeypatch):
    monkeypatch.setattr(layout, "MOST_POINTS", 100)
    groups = np.arange(300) % 3
    vectors = np.eye(8)[groups] + 0.1 * np.random.default_rng(1).normal(size=(300, 8)) * (groups > 0)[:, None]
    places = layout.flatten(vectors.astype(np.float32), 1)
    nearest = np.linalg.norm(places[:, None] - places, axis=2).argsort(axis=1)[:, 1]
    assert (groups[nearest] == groups).all() and 0 <= places.min() < places.max() <= 1 + 1e-6


def test_a_corpus_that_lacks_some_documents_is_refused(site):
    lines = site[1].with_name("posts.jsonl").read_text("utf-8").splitlines()
    with pytest.raises(w2vcli.DataError, match="lacks 1 of"):
        site[0].explore("p.html", samples.write_lines("fewer.jsonl", lines[1:]))
