"""`index`, and what `search`, `duplicates`, `eval` and `topics` do with a collection."""

import json
import pickle
from pathlib import Path

import numpy as np
import pytest

import w2vcli
from tests import samples
from tests.running import on_terminal

TEXTS = samples.planted(200, 150)
RECORDS = [
    {"id": f"d{n}", "title": f"Title{n} a{n % 15}", "text": text, "topic": samples.topic_of(n), "tags": [n % 2, "all"]}
    for n, text in enumerate(TEXTS)
]
RECORDS[7]["text"] += " the dish at Jodrell Bank " + TEXTS[3]


def write(path, records):
    return samples.write_lines(path, map(json.dumps, records))


@pytest.fixture(scope="module")
def collection(trained, tmp_path_factory):
    path = tmp_path_factory.mktemp("collection") / "c.w2v"
    w2vcli.load(trained("sgns")).index(RECORDS).save(path)
    return path


@pytest.mark.parametrize("name", ["sgns", "docmodel", "pv-dbow", "svd"])
def test_any_model_finds_topics_titles_and_rare_words(name, trained):
    found = w2vcli.load(trained(name)).index(RECORDS)
    assert {found.record(hit.key)["topic"] for hit in found.search("c1 c2 c3", 5)} == {"c"}
    assert [found.search(text, 1)[0].key for text in ("title41 A11", "jodrell", "c1 c2 Jodrell bank")] == [
        "d41",
        "d7",
        "d7",
    ]
    assert "the dish at Jodrell Bank" in pickle.loads(pickle.dumps(found)).search("jodrell", 1)[0].text


def test_fields_filter_and_are_shown(cli, collection):
    hits = cli(
        f"query search {collection} 'a1 a2' --where topic=b --where tags=1 --show topic --show tags -k 99 --json"
    ).records
    assert len(hits) == 50 and {(hit["topic"], *hit["tags"]) for hit in hits} == {("b", "1", "all")}
    assert cli(f"query search {collection} a1 --where topic=none").out == ""
    assert "its fields are 'title', 'topic', 'tags'" in cli(f"query search {collection} a1 --show author", code=1).err


def test_an_unknown_word_gets_a_suggestion(cli, collection):
    assert "searching for 'jodrell'" in cli(f"query search {collection} jdorell").err
    assert "did you mean 'jodrell' for 'jodre'?" in cli(f"query search {collection} jodre", code=1).err


def test_a_query_in_the_other_language_gets_a_hint(cli):
    w2vcli.train(
        None,
        "docmodel",
        parallel={"en": TEXTS, "de": [text.upper().replace(" ", "x ") for text in TEXTS]},
        dim=8,
        epochs=2,
        output="m.w2v",
    )
    assert "add --lang de" in cli("query search m.w2v 'A1x A2x'", code=1).err


def test_changing_a_collection_gives_what_indexing_at_once_does(cli, trained):
    changed = RECORDS[5] | {"text": "d1 d2 wholly new", "author": "Ann"}
    cli(f"index {trained('docmodel')} {write('first.jsonl', RECORDS[:150])} -o c.w2v")
    cli(
        f"index c.w2v {write('more.jsonl', [*RECORDS[150:], changed])} "
        f"--remove {samples.write_lines('gone.txt', ['d7', 'd9'])} -o c.w2v"
    )
    kept = [record for record in RECORDS if record["id"] not in ("d5", "d7", "d9")]
    grown = w2vcli.load("c.w2v")
    whole = w2vcli.load(trained("docmodel")).index([*kept, changed])
    assert list(grown.docs) == list(whole.docs) and grown.record("d5")["author"] == "Ann"
    for text in ("wholly", "title170 b2", "a1 c4 z2"):
        assert [hit[::2] for hit in grown.search(text)] == [hit[::2] for hit in whole.search(text)]
    assert len(grown.index(remove="d5").docs) == len(grown.docs) - 1


def test_lines_without_ids_are_numbered_on_and_get_the_same_transform(collection):
    grown = w2vcli.load(collection).index([TEXTS[0]]).index(["a1"])
    assert list(grown.docs)[-2:] == ["201", "202"] and np.allclose(grown.docs["201"], grown.infer(TEXTS[0]), atol=1e-6)


def test_a_failed_change_leaves_the_collection(cli, collection):
    before = collection.read_bytes()
    Path("c.w2v").write_bytes(before)
    assert (
        "line 2: the id 'd0' is also at"
        in cli(f"index c.w2v {write('twice.jsonl', RECORDS[:1] * 2)} -o c.w2v", code=1).err
    )
    assert Path("c.w2v").read_bytes() == before


def test_subwords_give_unknown_words_their_part(corpus):
    model = w2vcli.train(corpus, subwords="2-3", dim=16, sample=0, threads=1)
    assert np.allclose(model.infer(["a1x", "b1 qq"])[0], model["a1x"], atol=1e-6)


def test_duplicates_do_not_overlook_a_rare_word(cli, trained):
    texts = [*TEXTS[:40], TEXTS[4], TEXTS[9] + " z1", "expedite a1 a2", "actuate a1 a2"]
    w2vcli.load(trained("sgns")).index(texts).save("c.w2v")
    rows = cli("query duplicates c.w2v --min-score 0.98").rows
    assert [row[:2] for row in rows] == [["5", "41"], ["10", "42"]] and rows[0][2] == "1.000000"
    assert ("43", "44") not in [pair[:2] for pair in w2vcli.load("c.w2v").duplicates()]
    assert TEXTS[4][:30] in on_terminal("query duplicates c.w2v --min-score 0.999")


def test_eval_scores_queries_and_sentences(cli, collection, trained):
    write(
        "q.jsonl",
        [
            {"text": "jodrell", "relevant": ["d7"]},
            {"text": "qqq", "relevant": ["d1"]},
            {"text": "a1", "relevant": ["x"]},
        ],
    )
    assert cli(f"eval {collection} q.jsonl").rows == [["q.jsonl", "all", "0.500000", "2", "1"]]
    pairs = [
        f"{TEXTS[n][:90]}\t{TEXTS[n + step][:90]}\t{rating}" for n in range(40) for step, rating in ((4, 4.5), (1, 0.5))
    ]
    assert float(cli(f"eval {trained('sgns')} {samples.write_lines('s.tsv', pairs)}").rows[0][2]) > 0.7


def test_topics_show_a_typical_document(cli, collection):
    topics = cli(f"topics {collection} -k 4 --json").records
    assert all(samples.topic_of(int(topic["typical"][1:])) == topic["words"][0][0] for topic in topics)


def test_a_native_file_from_infer_serves_as_documents_of_its_model_only(cli, trained, posts):
    cli(f"infer {trained('docmodel')} {posts} -o all.w2v")
    cli(f"infer {trained('docmodel')} - -o one.w2v", stdin="d1 d2\n")
    assert ["documents", "240"] in cli("info all.w2v").rows and len(cli("topics all.w2v -k 4").rows) == 4
    assert cli("query nn all.w2v a-0 --from docs").out == cli("query nn all.w2v a-0").out
    assert len(cli(f"query search {trained('docmodel')} d1 --in one.w2v --in all.w2v -k 999").rows) == 241
    assert "made by another model" in cli(f"query search {trained('svd')} d1 --in all.w2v", code=1).err
