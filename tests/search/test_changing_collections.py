"""A change to a collection loses no document, leaves nothing of a removed one, and reads as the first run did."""

import json
import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest
from pyarrow import parquet
from safetensors.numpy import load_file

import w2vcli
from tests import samples
from w2vcli.compat import fasttext
from w2vcli.compat.gensim.models import KeyedVectors

TEXTS = samples.planted(60, 40)
VERSION_2 = Path(__file__).parents[1] / "fixtures" / "version-2"


@pytest.fixture
def model(trained):
    return w2vcli.load(trained("sgns"))


def write(path, records):
    return samples.write_lines(path, map(json.dumps, records))


def write_files(texts):
    for path, text in texts.items():
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        Path(path).write_text(text)


def reopened(collection):
    collection.save("saved.w2v")
    return w2vcli.load("saved.w2v")


def texts_of(collection):
    return {key: collection.record(key)["text"] for key in collection.docs}


def test_an_automatic_id_is_never_one_in_use(model):
    first = model.index([{"id": number, "text": "a1"} for number in range(3, 7)])
    grown = first.index(["b1", {"id": 8, "text": "c1"}, "d1", {"id": 10, "text": "c2"}])
    assert list(grown.docs) == ["3", "4", "5", "6", "7", "8", "9", "10"]
    assert list(model.index(["a1", {"id": 1, "text": "b1"}]).docs) == ["2", "1"]


def test_runs_at_once_all_add_their_documents(cli, model):
    model.index(TEXTS).save("c.w2v")
    names = [write(f"{name}.jsonl", [{"id": name, "text": "a1"}]) for name in "xyz"]
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(lambda name: cli(f"index c.w2v {name} -o c.w2v --threads 1"), names))
    assert set(list(w2vcli.load("c.w2v").docs)[len(TEXTS) :]) == set("xyz")
    assert not [name for name in os.listdir() if name.startswith(".")]


def test_another_collection_is_replaced_only_with_overwrite(cli, trained, model):
    model.index(TEXTS).save("c.w2v")
    shutil.copy("c.w2v", "other.w2v")
    samples.write_lines("new.txt", ["a1 a2"])
    for start in (trained("sgns"), "other.w2v"):
        assert "`w2vcli index c.w2v new.txt -o c.w2v`" in cli(f"index {start} new.txt -o c.w2v", code=2).err
    assert Path("c.w2v").read_bytes() == Path("other.w2v").read_bytes()
    assert "stores the text" in cli(f"index {trained('sgns')} new.txt -o c.w2v --overwrite").err
    assert len(w2vcli.load("c.w2v").docs) == 1


def test_the_fields_are_remembered_where_they_apply(model):
    write("first.jsonl", [{"id": 7, "title": "Moon", "body": "a1"}])
    collection = reopened(model.index("first.jsonl", id_field="title", text_field="body"))
    assert collection.record("Moon")["id"] == "7"
    collection = collection.index(samples.write_lines("plain.txt", ["b1"]))
    collection = reopened(collection.index([{"name": "Sun", "body": "c1"}], id_field="name"))
    collection = collection.index(samples.write_lines("more.csv", ["title,body", "Moon,d1"]))
    collection = collection.index([{"body": "d2"}], id_field="")
    assert texts_of(collection) == {"2": "b1", "Sun": "c1", "Moon": "d1", "5": "d2"}


def test_numbered_columns_are_remembered_for_tables_only(model):
    table = samples.write_lines("first.csv", ["x;a1"])
    collection = model.index(table, no_header=True, delimiter=";", id_field=1, text_field=2)
    collection = reopened(collection).index(samples.write_lines("more.csv", ["y;b1"]))
    assert texts_of(collection.index([{"id": "z", "text": "c1"}])) == {"x": "a1", "y": "b1", "z": "c1"}


@pytest.mark.parametrize("input_format", ["lines", "jsonl"])
@pytest.mark.parametrize("name", ["more.parquet", "more"])
def test_a_remembered_format_does_not_apply_to_a_binary_table(model, input_format, name):
    parquet.write_table(pa.table({"id": ["y"], "text": ["b1"]}), name)
    collection = model.index(write("first.txt", [{"id": "x", "text": "a1"}]), input_format=input_format)
    assert texts_of(reopened(collection).index(name))["y"] == "b1"


def test_a_file_is_one_document_however_it_is_named(model):
    write_files({"notes/a.md": "a1", "notes/sub/b.md": "b1", "work/a.md": "c1\nc2"})
    collection = reopened(model.index("notes", input_format="files"))
    write_files({"notes/sub/b.md": "b2\nb3"})
    for path in ("./notes/sub/b.md", os.path.abspath("notes/a.md"), "work/a.md", "work"):
        collection = collection.index(path)
    expected = {"a.md": "a1", "sub/b.md": "b2 b3", "work/a.md": "c1 c2"}
    assert texts_of(collection) == expected
    os.rename("notes", "moved")
    assert texts_of(collection.index("moved")) == expected
    assert set(collection.index(remove="./work/a.md").docs) == {"a.md", "sub/b.md"}
    with pytest.raises(w2vcli.UsageError, match="--input-format jsonl"):
        collection.index(write("records.jsonl", [{"text": "a1"}]))


def test_ids_that_are_paths_gain_no_second_copies():
    write_files({"notes/a.md": "new\ntext"})
    old = w2vcli.load(VERSION_2 / "collection.w2v").index([{"id": "./notes/a.md", "text": "old"}])
    grown = old.index("notes")
    assert list(grown.docs) == list(old.docs) and grown.record("./notes/a.md")["text"] == "new text"


@pytest.mark.parametrize("name", ["sgns", "docmodel"])
@pytest.mark.parametrize("change", [{"remove": "s"}, {"corpus": [{"id": "s", "text": "a1"}]}])
def test_no_byte_of_a_removed_document_remains(trained, name, change):
    secret = {"id": "s", "title": "zanzibar", "text": "a1 hunter2zq 4111111111111111", "passphrase": "swordfish"}
    before = w2vcli.load(trained(name)).index([*TEXTS, secret])
    after = reopened(before.index(**change))
    stored = Path("saved.w2v").read_bytes()
    for word in (b"zanzibar", b"hunter2zq", b"4111111111111111", b"passphrase", b"swordfish"):
        assert word not in stored
    assert after.search(TEXTS[9], 1)[0].key == "10"


def test_growing_and_shrinking_give_the_vectors_of_indexing_at_once(model):
    whole = model.index(TEXTS)
    grown = model.index(TEXTS[:3]).index(TEXTS[3:])
    assert np.allclose(grown.docs.vectors, whole.docs.vectors, atol=1e-5)
    shrunk = whole.index(remove=list(whole.docs)[10:])
    assert np.allclose(shrunk.docs.vectors, model.index(TEXTS[:10]).docs.vectors, atol=1e-5)


@pytest.mark.parametrize("name", ["sgns", "docmodel"])
@pytest.mark.parametrize("dtype", ["int8", "float16"])
def test_a_small_collection_keeps_its_type(trained, name, dtype):
    small = w2vcli.load(trained(name)).index(TEXTS[:-1]).convert(dtype=dtype)
    grown = reopened(small.index(TEXTS[-1:]))
    assert load_file("saved.w2v")["documents.vectors"].dtype == dtype
    assert grown.search(TEXTS[-1], 1)[0].key == str(len(TEXTS))


def test_a_removal_that_finds_nothing_is_refused(model):
    with pytest.raises(w2vcli.DataError, match="none of the ids to remove, such as 'd1'; its ids are like '1'"):
        model.index(TEXTS).index(remove="d1")


def test_a_document_of_unknown_words_is_found_by_them(model):
    assert model.index([*TEXTS, {"id": "u", "text": "quokka wombat"}]).search("quokka", 1)[0].key == "u"


def test_the_fields_are_remembered_for_records_that_only_their_content_shows(cli, model):
    first = write("first.jsonl", [{"title": "Moon", "body": "a1"}])
    collection = model.index(first, id_field="title", text_field="body")
    collection = collection.index(write("more.txt", [{"title": "Moon", "body": "b1"}]))
    assert texts_of(collection) == {"Moon": "b1"}
    collection.save("c.w2v")
    for piped in ("title,body\nMoon,c1\n", "d1\n"):
        cli("index c.w2v - -o c.w2v --threads 1", stdin=piped)
    assert texts_of(w2vcli.load("c.w2v")) == {"Moon": "c1", "4": "d1"}


def test_a_moved_folder_replaces_its_edited_files(model):
    write_files({"notes/a.md": "a1", "notes/b.md": "b1"})
    collection = model.index("notes", input_format="files")
    os.rename("notes", "moved")
    write_files({"moved/a.md": "a2"})
    assert texts_of(collection.index("moved")) == {"a.md": "a2", "b.md": "b1"}


def test_a_file_that_may_or_may_not_have_moved_is_refused(model):
    write_files({"notes/a.md": "a1", "work/a.md": "b1"})
    collection = model.index("notes", input_format="files")
    with pytest.raises(w2vcli.DataError, match="--remove"):
        collection.index("work")
    assert texts_of(collection.index("work", remove="a.md")) == {"a.md": "b1"}
    assert texts_of(collection.index([Path("notes"), Path("work")])) == {"a.md": "a1", "work/a.md": "b1"}


def test_an_automatic_id_is_replaced_only_with_remove(model):
    collection = reopened(model.index(["a1", "b1", "c1"]))
    record = {"id": 2, "text": "d1"}
    with pytest.raises(w2vcli.DataError, match="--remove"):
        collection.index([record])
    replaced = collection.index([record], remove="2").index([record | {"text": "d2"}])
    assert texts_of(replaced) == {"1": "a1", "3": "c1", "2": "d2"}


def test_a_collection_of_lines_stays_one_after_a_run_of_files(model):
    write_files({"n1.txt": "a1\n", "notes/a.md": "b1", "n2.txt": "c1\nc2\n"})
    collection = reopened(model.index("n1.txt").index("notes", input_format="files"))
    assert list(texts_of(collection.index("n2.txt")).values()) == ["a1", "b1", "c1", "c2"]


def test_the_interfaces_of_other_tools_do_not_save_over_a_collection(model):
    model.index(TEXTS).save("c.w2v")
    vectors = KeyedVectors.load("c.w2v")
    subwords = fasttext.load_model(str(VERSION_2.parent / "fasttext.bin"))
    for save in (vectors.save, vectors.save_word2vec_format, subwords.save_model):
        with pytest.raises(w2vcli.DataError, match="is a collection"):
            save("c.w2v")
    assert len(w2vcli.load("c.w2v").docs) == len(TEXTS)
    vectors.save("words.kv")
    assert len(KeyedVectors.load("words.kv")) == len(vectors)


def test_a_header_and_a_name_win_over_what_is_remembered(model):
    bare = model.index(samples.write_lines("bare.csv", ["1,a1"]), no_header=True, text_field=2, id_field=1)
    assert texts_of(bare.index(samples.write_lines("headed.csv", ["text,id", "b1,3"]))) == {"1": "a1", "3": "b1"}
    commas = model.index("headed.csv", delimiter=",")
    assert texts_of(commas.index(samples.write_lines("tabs.tsv", ["text\tid", "c1\t4"]))) == {"3": "b1", "4": "c1"}


def test_a_group_is_replaced_only_with_group_by(model):
    write_files({"jan.csv": "who,item\nann,a1\n", "feb.csv": "who,item\nann,b1\n", "mar.csv": "who,item\nbob,c1\n"})
    collection = model.index("jan.csv", group_by="who", text_field="item").index("mar.csv")
    with pytest.raises(w2vcli.DataError, match="--group-by who"):
        collection.index("feb.csv")
    assert texts_of(collection.index("feb.csv", group_by="who")) == {"bob": "c1", "ann": "b1"}


def test_records_that_an_earlier_run_gave_ids_gain_no_second_copies(model):
    products = [{"sku": "x7", "text": "b1"}]
    collection = model.index([{"id": "first", "text": "a1"}]).index(products, id_field="sku")
    with pytest.raises(w2vcli.DataError, match="--id-field sku"):
        collection.index(products)
    assert len(collection.index(products, id_field="").docs) == 3
