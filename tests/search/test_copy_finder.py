"""The streaming search for copies, against a plain twin of its score."""

import random
from collections import Counter

import numpy as np
import pytest
from rapidfuzz.distance import Indel, Levenshtein

from w2vcli.search.copy_finder import CopyFinder, PairFinder

WORDS = [first + second + third for first in "bcdfghklmn" for second in "aeiou" for third in "pqrstvwxyz"]
POST = " ".join(WORDS[:300])
QUOTED_POST = "\n".join("> " + " ".join(WORDS[start : start + 15]) for start in range(0, 300, 15))
NOTE = " ".join(WORDS[:40])
CHINESE = "今天下午我们在学校的图书馆里一起看书然后去公园散步晚上回家吃饭以后又看了电影"
THAI = "วันนี้อากาศดีมากเราจึงออกไปเดินเล่นที่สวนสาธารณะใกล้บ้านแล้วแวะซื้อผลไม้ที่ตลาดก่อนกลับมาทำอาหารเย็นกินด้วยกันอย่างมีความสุข"


def found_in(texts, min_score=0.9):
    with CopyFinder(min_score) as finder:
        return finder.add(texts)


def twin_score(first, second):
    lost = Counter(first) - Counter(second)
    gained = Counter(second) - Counter(first)
    edits = Levenshtein.distance(first, second)
    cost = edits + 3 * abs(first.count(">") - second.count(">"))
    changes_number = any(map(str.isdigit, lost)) and any(map(str.isdigit, gained))
    if changes_number or Indel.distance(first, second) > lost.total() + gained.total():
        cost += 5
    return 1 - max(cost, 2) / max(len(first), len(second))


def edited(words, edits, generator, vocabulary=WORDS):
    words = list(words)
    for _ in range(edits):
        place = generator.randrange(len(words))
        words[place : place + generator.randrange(2)] = generator.choices(vocabulary, k=generator.randrange(2))
    return words


@pytest.mark.parametrize("text", ["", " ", "👍👍", "?!", "你好", "สวัสดี", "a\0b", "\ud800", POST])
def test_identical_texts_score_1(text):
    found = found_in(["other", text, "👎👎", "...", text], min_score=1)
    assert found.originals.tolist() == [-1, -1, -1, -1, 1]
    assert found.scores.tolist() == [0, 0, 0, 0, 1]


@pytest.mark.parametrize(
    "texts",
    [
        ["Hello,  World!", "hello\nworld"],
        ["caf\u00e9", "cafe\u0301"],
        ["", " \t"],
        [NOTE, NOTE.replace("bap", "zork")],
        [f"hello {NOTE}", f"{NOTE} goodbye"],
        [f"{POST} 12", f"{POST} 13"],
        [CHINESE, CHINESE.replace("公园", "花园")],
        [THAI + THAI[60:], THAI.replace("ดีมาก", "ดี") + THAI[60:]],
    ],
)
def test_near_copies(texts):
    found = found_in(texts)
    assert found.originals.tolist() == [-1, 0]
    assert 0.9 <= found.scores[1] <= 0.999


@pytest.mark.parametrize(
    "texts",
    [
        ["from savings to checking", "from checking to savings"],
        [f"{NOTE} from savings to checking", f"{NOTE} from checking to savings"],
        [f"order A12 {NOTE}", f"order A13 {NOTE}"],
        [f"三{CHINESE}", f"五{CHINESE}"],
        [f"三{CHINESE * 2}", f"五{CHINESE * 2}"],
        [CHINESE[:28], CHINESE[:28].replace("公园", "花园")],
        [THAI[:90], THAI[:90].replace("ดีมาก", "ดี")],
        ["-5", "5", "3.5", "35", ".5", "10²", "102"],
        ["great 👍", "great 👎", ":)", ":(", "?", "!"],
        [f"please {verb} my card for use abroad as soon as you can" for verb in ("enable", "disable")],
        [POST, f"{QUOTED_POST}\nI agree.", QUOTED_POST.replace("> ", ">")],
    ],
)
def test_texts_that_are_no_copies(texts):
    assert (found_in(texts).originals == -1).all()


def test_a_chinese_character_counts_as_part_of_a_word():
    found = found_in([CHINESE, CHINESE.replace("公园", "花园")])
    assert found.scores[1] == pytest.approx(1 - 2 / (0.6 * len(CHINESE)))


@pytest.mark.parametrize("min_score", [0.5, 0.8, 0.9])
def test_scores_agree_with_the_twin(min_score):
    generator = random.Random(1)
    reached = 0
    missed = 0
    for _ in range(150):
        vocabulary = [*WORDS[: generator.choice([3, 500])], "1", "2", ">"]
        first = generator.choices(vocabulary, k=generator.randrange(13, 90))
        second = edited(first, generator.randrange(12), generator, vocabulary)
        expected = 1 if first == second else twin_score(first, second)
        score = found_in([" ".join(first), " ".join(second)], min_score).scores[1]
        if score:
            assert score == pytest.approx(expected) and score >= min_score - 1e-9
            reached += 1
        elif expected >= min_score - 1e-9:
            missed += 1
    assert reached > 30 and missed <= 1


def test_the_result_depends_on_neither_batches_nor_threads():
    generator = random.Random(2)
    posts = [generator.choices(WORDS, k=50) for _ in range(300)]
    texts = [" ".join(edited(generator.choice(posts), 4, generator)) for _ in range(5000)]
    whole = found_in(texts)
    with CopyFinder(0.9, threads=3) as finder:
        parts = [finder.add(texts[start:stop]) for start, stop in [(0, 0), (0, 1), (1, 70), (70, 5000)]]
    assert np.array_equal(np.concatenate([part.originals for part in parts]), whole.originals)
    originals = whole.originals[whole.originals >= 0]
    assert len(originals) > 1000 and (whole.originals[originals] == -1).all()


def test_copies_are_found_among_texts_of_one_template():
    texts = [f"order {number} {NOTE}" for number in range(3000)]
    found = found_in([*texts, *texts, *(f"{text} thanks" for text in texts)])
    exact, near = found.originals[3000:].reshape(2, -1)
    assert (found.originals[:3000] == -1).all()
    assert exact.tolist() == list(range(3000))
    assert near.tolist() == list(range(3000))


def test_an_identical_text_is_in_one_pair():
    pairs = PairFinder(0.9).add([POST, f"{POST} a", f"{POST} b", f"{POST} a"])
    assert sorted(zip(pairs.firsts.tolist(), pairs.seconds.tolist())) == [(0, 1), (0, 2), (1, 2), (1, 3)]
