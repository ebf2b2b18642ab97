"""The kernel that parses JSON Lines gives what Python's parser gives, or leaves the lines to it."""

import json
import random
from pathlib import Path

import pytest

from w2vcli.corpus.reading import Reading
from w2vcli.corpus.records import read_batches
from w2vcli.corpus.records.batch import LineTexts
from w2vcli.corpus.sources import list_pieces
from w2vcli.runtime import limits
from w2vcli.runtime.errors import DataError
from w2vcli.runtime.parallel import Pool

POOL = Pool(2)
STRINGS = [
    "",
    "a",
    " b ",
    "1.0",
    "007",
    "TRUE",
    "['x', 'y']",
    "x;y",
    "é中😀",
    'say "no"\\',
    "two\nlines\r\t\0\x7f\u2028/",
]
SCALARS = [*STRINGS, "long enough for several words " * 2, 0, -12, 1.0, 2.5e-30, True, False, None, float("-inf")]
KEYS = ["text", "id", "label", "Text", "ID", " label", "other", "größe", "", "a\nb"]
DAMAGE = [
    *'{}[]",:\\ \t\r\n\f0-+.eEun\0é',
    "",
    "\\ud83d",
    "\\ude00",
    "\\u00E9",
    "\\u12",
    "\\/",
    "NaN",
    "null",
    "[]",
    "{}",
]
READINGS = [
    Reading(),
    Reading(errors="replace"),
    Reading(label_fields=("größe",), label_separator=";"),
    Reading(id_field="text", label_fields=("text",)),
    Reading(text_fields=("text", "other")),
]


def outcome(reading, pool, path="c.jsonl"):
    """Every document, or the error."""
    documents = []
    try:
        for batch in read_batches(list_pieces([path]), reading, size=1, cut_lines=True, pool=pool):
            texts = [text.replace("\n", " ") for text in batch.texts]
            documents += zip(texts, batch.names(), batch.labels, map(batch.place, range(len(batch))), strict=True)
    except DataError as error:
        return str(error)
    return documents


def is_parsed_by_kernel(reading):
    batches = read_batches(list_pieces(["c.jsonl"]), reading, cut_lines=True, pool=POOL)
    return all(isinstance(batch.texts, LineTexts) for batch in batches)


def random_value(rng, depth=0):
    if depth > 2 or rng.random() < 0.7:
        return rng.choice(SCALARS)
    items = [random_value(rng, depth + 1) for _ in range(rng.randrange(3))]
    return rng.choice([items, {rng.choice(KEYS): item for item in items}])


def random_line(rng):
    fields = [("text", rng.choice(STRINGS)), ("größe", random_value(rng)), ("other", random_value(rng))]
    fields += [(rng.choice(KEYS), random_value(rng)) for _ in range(rng.randrange(3))]
    rng.shuffle(fields)
    style = {"ensure_ascii": rng.random() < 0.5, "separators": rng.choice([(",", ":"), (" ,\t", " : ")])}
    line = "{" + ", ".join(f"{json.dumps(key, **style)}:{json.dumps(value, **style)}" for key, value in fields) + "}"
    while rng.random() < 0.3:
        place = rng.randrange(len(line) + 1)
        line = line[:place] + rng.choice(DAMAGE) + line[place + rng.randrange(2) :]
    return line


@pytest.mark.parametrize("seed", range(3))
def test_random_and_damaged_lines_give_the_same_records_or_the_same_error(seed):
    rng = random.Random(seed)
    by_kernel = 0
    for _ in range(300):
        lines = [random_line(rng) for _ in range(rng.randint(1, 2))]
        Path("c.jsonl").write_bytes((rng.choice(["\n", "\r\n", "\n \n"]).join(lines) + rng.choice(["", "\n"])).encode())
        reading = rng.choice(READINGS)
        expected = outcome(reading, None)
        assert outcome(reading, POOL) == expected, lines
        if isinstance(expected, list) and is_parsed_by_kernel(reading):
            by_kernel += 1
    assert by_kernel > 50


@pytest.mark.parametrize(
    "line",
    [
        r'{"text": "caf\u00e9 \ud83d\ude00 \u4E2D\n", "id": 1.0, "label": ["a", 2], "more": {"k": [[], {}, NaN]}}',
        '{"Text": "a", "ID": " x ", "Label": true}',
        '{"text": null}',
    ],
)
def test_ordinary_records_are_parsed_by_the_kernel(line):
    Path("c.jsonl").write_text(f"{line}\n\n{line}")
    assert is_parsed_by_kernel(Reading())
    assert outcome(Reading(), POOL) == outcome(Reading(), None)


@pytest.mark.parametrize("depth", [60, 61, 62, 63, 64, 65, limits.JSON_NESTING + 1])
@pytest.mark.parametrize("last", ["]", "}"])
def test_deep_values_are_judged_alike(depth, last):
    Path("c.jsonl").write_text('{"text": "a", "deep": ' + "[" * depth + "]" * (depth - 1) + last + "}")
    assert outcome(Reading(), POOL) == outcome(Reading(), None)


def many_blocks():
    return [json.dumps({"id": number, "label": number % 3, "text": "é " * 300}).encode() for number in range(200)]


def test_blocks_of_columns_and_of_records_keep_their_order():
    lines = many_blocks()
    lines[100] = b'{"text": ["cut", "already"]}'
    lines[150] = json.dumps({"text": "longer than a block " * 10_000}).encode()
    Path("c.jsonl").write_bytes(b"\n".join(lines))
    documents = outcome(Reading(), POOL)
    assert len(documents) == len(lines)
    assert documents == outcome(Reading(), None)


def test_the_first_fault_is_reported_though_threads_read_ahead():
    lines = many_blocks()
    lines[50] = b"{oops"
    lines[100] = b"\xff"
    Path("c.jsonl").write_bytes(b"\n".join(lines))
    assert outcome(Reading(), POOL).startswith("c.jsonl, line 51: not valid JSON")


@pytest.mark.parametrize(("characters", "is_read"), [(100_000, True), (100_001, False)])
def test_the_limit_on_a_line_counts_characters(monkeypatch, characters, is_read):
    monkeypatch.setattr(limits, "RECORD_CHARACTERS", 100_000)
    text = "é" * (characters - len('{"text": ""}'))
    Path("c.jsonl").write_bytes(f'{{"text": "a"}}\n{{"text": "{text}"}}\n'.encode())
    found = outcome(Reading(), POOL)
    assert isinstance(found, list) == is_read
    assert found == outcome(Reading(), None)


def test_vocab_has_no_use_for_ids(cli):
    Path("c.jsonl").write_text('{"id": 1, "text": "a b"}\n{"id": 1, "text": "a"}\n')
    cli("vocab c.jsonl --min-count 1 -o v.txt")
    assert Path("v.txt").read_text().split() == ["a", "2", "b", "1"]
