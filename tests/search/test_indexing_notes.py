"""`index` with no model, and on folders of notes that change."""

import json
import shutil
import zipfile
from pathlib import Path

import numpy as np
import pytest

import w2vcli
from tests import samples
from w2vcli.api.indexing import index_request
from w2vcli.files.model_or_corpus import model_and_corpus
from w2vcli.files.opening import open_model
from w2vcli.search.changes import with_prose_of_known_folders
from w2vcli.vectors.loading import ModelFile

NOTES = {
    "space.md": "# Moon\n\nA landing in a crater.\n\n# Mars\n\nA rover in the dust.\n",
    "food/fish.html": "<h1>Cod</h1>\n<p>Fried in batter.</p>",
    "todo.txt": "Paint the fence and mend the gate.\n",
}
IDS = {"space.md:1", "space.md:5", "food/fish.html:1", "todo.txt:1"}


def write_folder(folder, files):
    for name, text in files.items():
        path = Path(folder, name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)


def index(corpus, **options):
    return w2vcli.index(corpus, "notes.w2v", threads=1, **options)


@pytest.fixture
def notes():
    write_folder("notes", NOTES)
    return index("notes")


def test_a_hit_names_its_file_heading_and_line(cli, notes):
    hit = notes.search("rover")[0]
    assert (hit.file, hit.heading, hit.line) == ("space.md", "Mars", 5)
    assert cli("query search notes.w2v rover -k 1").rows[0][-3:] == ["space.md", "Mars", "5"]
    row = json.loads(cli("query search notes.w2v batter --where file=food/fish.html --json").out)
    assert (row["file"], row["heading"], row["line"]) == ("food/fish.html", "Cod", 1)


def test_the_same_command_replaces_what_changed_and_drops_what_is_gone(cli, notes):
    index([{"id": "other", "text": "A record."}], model="notes.w2v")
    write_folder("notes", {"space.md": "# Mars\n\nA helicopter.\n", "new.md": "A comet."})
    shutil.rmtree("notes/food")
    assert "1 file added, 1 replaced, 1 dropped and 1 unchanged" in cli("index ./notes/ -o notes.w2v").err
    assert set(w2vcli.load("notes.w2v").docs) == {"space.md:1", "todo.txt:1", "new.md:1", "other"}
    assert b"crater" not in Path("notes.w2v").read_bytes()


def test_a_narrower_run_drops_no_file_that_exists(notes):
    assert set(index("notes", include="*.md").docs) == IDS
    assert set(index("notes/food").docs) == IDS
    assert set(index("notes/todo.txt").docs) == IDS


def test_another_folder_replaces_nothing_and_a_moved_one_does(notes):
    write_folder("work", {"space.md": "# Office\n\nA desk.\n"})
    assert set(index("work").docs) == IDS | {"work/space.md:1"}
    shutil.move("notes", "moved")
    assert set(index("moved").docs) == IDS | {"work/space.md:1"}
    Path("moved/todo.txt").unlink()
    assert set(index("moved").docs) == IDS - {"todo.txt:1"} | {"work/space.md:1"}


@pytest.mark.parametrize("differing", [{}, {"todo.txt": "Wash the car."}])
def test_a_similar_folder_takes_no_text_away_unasked(notes, differing):
    write_folder("second", {name: text for name, text in NOTES.items() if name != "todo.txt"} | differing)
    with pytest.raises(w2vcli.DataError, match=r"lacks text of 1 file \(.?todo.txt"):
        index("second")
    followed = notes.index("second", remove="todo.txt")
    assert set(followed.docs) == IDS - {"todo.txt:1"} | {f"{name}:1" for name in differing}
    both = index([Path("notes"), Path("second")])
    assert {"notes/todo.txt:1", "notes/space.md:1", "second/space.md:1"} <= set(both.docs)


def test_options_for_records_never_turn_notes_into_lines(notes):
    assert set(w2vcli.index("notes", id_field="").docs) == IDS
    for option in ("id_field", "title_field"):
        with pytest.raises(w2vcli.UsageError, match="cut into sections, so there is no use for"):
            w2vcli.index("notes", **{option: "name"})
    Path("more.jsonl").write_text('{"name": "tides", "text": "The sea."}')
    mixed = w2vcli.index([Path("notes"), Path("more.jsonl")], id_field="name")
    assert set(mixed.docs) == {f"notes/{id}" for id in IDS} | {"tides"}


def test_an_emptied_folder_loses_its_files(cli, notes):
    write_folder("work", {"desk.md": "A desk."})
    index([Path("notes"), Path("work")])
    Path("work/desk.md").unlink()
    assert set(index([Path("notes"), Path("work")]).docs) == {f"notes/{id}" for id in IDS}
    Path("notes/food/fish.html").unlink()
    assert "1 dropped" in cli("index notes/food -o notes.w2v").err
    with pytest.raises(w2vcli.DataError, match="the corpus is empty"):
        w2vcli.index("work")


def test_a_small_folder_that_moved_and_changed_is_never_stored_twice():
    write_folder("first/notes", {"a.md": "# A\n\nOne line.\n", "b.md": "# B\n\nAnother.\n"})
    index("first/notes")
    shutil.move("first", "second")
    write_folder("second/notes", {"a.md": "# A\n\nOne line.\nAnd one more.\n"})
    assert set(index("second/notes").docs) == {"a.md:1", "b.md:1"}
    shutil.move("second", "third")
    write_folder("third/notes", {"a.md": "# A\n\nAll new.\n"})
    with pytest.raises(w2vcli.DataError, match="lacks text of 1 file"):
        index("third/notes")


def test_backups_packages_and_broken_links_are_no_notes(notes):
    write_folder("notes", dict.fromkeys(["space.md~", "space.md.bak", "node_modules/x/guide.md"], "Stray text."))
    Path("notes/link.md").symlink_to("nowhere.md")
    assert set(index("notes").docs) == IDS


@pytest.mark.parametrize(("name", "encoding"), [("odd.txt", "utf-16"), ("odd.html", "latin-1")])
def test_a_note_in_another_encoding_is_named(name, encoding):
    write_folder("notes", NOTES)
    Path("notes", name).write_text("Café au lait.", encoding=encoding)
    with pytest.raises(w2vcli.DataError, match=f"{name}: not valid utf-8.*--include"):
        index("notes")


def test_a_known_folder_is_read_for_its_notes_among_many_tables(notes):
    write_folder("notes", {f"{number}.csv": "text,n\n" + "a row,1\n" * 20 for number in range(5)})
    old, _ = notes._model.stored_documents()
    request = with_prose_of_known_folders(index_request("notes", (), {}, None), old)
    assert {piece.id for piece in request.source} == set(NOTES)


def test_an_archive_is_brought_up_to_date():
    for names in (list(NOTES), ["space.md", "todo.txt"]):
        with zipfile.ZipFile("notes.zip", "w") as archive:
            for name in names:
                archive.writestr(name, NOTES[name])
        index("notes.zip")
    assert set(index("notes.zip", include="*.md").docs) == IDS - {"food/fish.html:1"}


def test_the_split_is_remembered():
    write_folder("notes", {"a.md": "# Top\n\n" + "A paragraph that is long enough.\n\n" * 2})
    index("notes", split="paragraphs")
    assert list(index("notes").docs) == ["a.md:3", "a.md:5"]


def test_a_file_is_removed_by_its_name(notes):
    assert set(notes.index(remove="space.md").docs) == {"food/fish.html:1", "todo.txt:1"}


def test_records_are_neither_split_nor_put_in_place_of_a_collection(notes, posts):
    with pytest.raises(w2vcli.UsageError, match="--split does not cut"):
        w2vcli.index(posts, split="headings")
    with pytest.raises(w2vcli.UsageError, match="would be lost"):
        index(posts)


def test_text_files_stay_lines_alone_or_with_a_given_model():
    write_folder("texts", {"a.txt": "one\ntwo\n", "b.txt": "three\n"})
    samples.write_lines("vectors.txt", ["one 1 0", "two 0 1"])
    assert list(w2vcli.index("texts/a.txt").docs) == ["1", "2"]
    assert list(w2vcli.index("texts", model="vectors.txt").docs) == ["1", "2", "3"]
    assert list(w2vcli.index("texts").docs) == ["a.txt:1", "b.txt:1"]


@pytest.mark.parametrize("texts", [["note"], ["red fox", "blue whale", "note"], ["note", "note", ""]])
def test_a_tiny_corpus_needs_no_model(texts):
    assert w2vcli.index(texts).search("note")[0].text == "note"


def test_a_collection_that_grew_equals_one_that_was_made_at_once():
    texts = samples.planted()[:60]
    grown = w2vcli.index(texts[:3], threads=1).index(texts[3:], threads=1)
    np.testing.assert_allclose(grown.docs.vectors, w2vcli.index(texts, threads=1).docs.vectors, atol=1e-5)


def test_a_small_change_leaves_no_word_of_a_removed_document():
    texts = samples.planted()[:60]
    before = index([{"text": text} for text in texts] + [{"id": "private", "text": "zanzibar"}])
    after = index([{"id": "private", "text": texts[0]}], model="notes.w2v")
    assert set(before.keys) - set(after.keys) == {"zanzibar"}
    assert b"zanzibar" not in Path("notes.w2v").read_bytes()
    np.testing.assert_array_equal(after.docs["1"], before.docs["1"])
    assert w2vcli.load("notes.w2v").search(texts[0])


@pytest.mark.parametrize("items", [["Alien", "Up", "Heat"], ["Alien", "up", "WALL-E"]])
def test_a_small_change_keeps_the_words_that_have_capitals(items):
    events = [f"u{user},{item}" for user in range(50) for item in items if item != items[user % 3]]
    samples.write_lines("events.csv", ["user,text", *events, "gone,Zardoz"])
    index("events.csv", group_by="user").index(remove="gone").save("notes.w2v")
    assert set(w2vcli.load("notes.w2v").keys) == set(items)


def test_a_model_that_would_have_no_word_left_is_trained_again():
    before = index([{"id": "only", "text": "zanzibar"}] + [{"text": "?"}] * 40)
    before.index([{"id": "only", "text": "red fox"}], threads=1).save("notes.w2v")
    assert set(w2vcli.load("notes.w2v").keys) == {"red", "fox"}


def test_a_change_that_would_leave_no_word_is_refused():
    before = index([{"id": "only", "text": "zanzibar"}] + [{"text": "?"}] * 40)
    with pytest.raises(w2vcli.DataError):
        before.index(remove="only")


@pytest.mark.parametrize("added", [1, 20])
def test_another_tokenizer_is_refused_whether_or_not_the_model_is_trained_again(added):
    texts = samples.planted()[:40]
    with pytest.raises(w2vcli.UsageError, match="only with --tokenizer words"):
        index(texts).index(texts[:added], tokenizer="whitespace")


def test_a_collection_that_is_trained_again_keeps_the_tokenizer_of_its_word_index():
    texts = [f"The part AB-{number}, as ordered, has arrived." for number in range(20)]
    changed = index(texts[:10], tokenizer="whitespace").index(texts[10:])
    changed.save("changed.w2v")
    assert open_model(ModelFile("changed.w2v")).stored_documents()[1].tokenizer.name == "whitespace"


@pytest.mark.parametrize(
    ("content", "is_model"),
    [
        ("2 2\na 1 0\nb 0 1", True),
        ("a 0.5 1\nb 1 2", True),
        ("101 0.5 1\n102 1 2", True),
        ("new york 0.5 1\nb 1 2", True),
        ("new york 0.5 0.1 0.2\nold york 0.1 0.2 0.3", True),
        ("error 404\nerror 500", False),
        ("1 2\nsome text", False),
        ("the score was 1 2\nit ended at 3 4", False),
        ("101 102 103\n104 105 106", False),
        ("1 2\n3 4 5\n6 7 8 9", False),
    ],
)
def test_a_model_is_told_by_its_content(content, is_model):
    Path("first.txt").write_text(content)
    model, _ = model_and_corpus(["first.txt", "second.txt"])
    assert (model is not None) == is_model


@pytest.mark.parametrize(("other", "model"), [("README.md", "first.zip"), ("more.txt", None)])
def test_an_archive_is_a_model_if_it_stands_for_one_vector_file(other, model):
    with zipfile.ZipFile("first.zip", "w") as archive:
        archive.writestr("vectors.txt", "a 0.5 1\nb 1 2\n")
        archive.writestr(other, "Some words.")
    assert model_and_corpus(["first.zip", "second.txt"])[0] == model


def test_a_projector_file_is_a_model_and_a_notice_says_so(cli):
    write_folder(".", {"v.tsv": "0.5\t1\n1\t0.5\n", "v.metadata.tsv": "red\nfox\n", "lines.txt": "red fox\n"})
    assert "v.tsv: is taken as the MODEL" in cli("index v.tsv lines.txt -o c.w2v").err
    assert list(w2vcli.load("c.w2v").docs) == ["1"]


def test_the_same_command_with_a_model_updates_sections_and_nothing_else(posts):
    write_folder("notes", NOTES)
    write_folder(".", {"vectors.txt": "rover 1 0\ncomet 0 1\n", "other.txt": "rover 0 1\ncomet 1 0\n"})
    index("notes", model="vectors.txt")
    write_folder("notes", {"new.md": "A comet."})
    assert set(index("notes", model="vectors.txt").docs) == IDS | {"new.md:1"}
    shutil.copy("notes.w2v", "copy.w2v")
    for corpus, model in [("notes", "other.txt"), ("notes", "copy.w2v"), (posts, "vectors.txt")]:
        with pytest.raises(w2vcli.UsageError, match="would be lost"):
            index(corpus, model=model)


def test_the_same_command_with_a_trained_model_updates_sections(trained):
    write_folder("notes", NOTES)
    index("notes", model=trained("sgns"))
    Path("notes/todo.txt").unlink()
    assert set(index("notes", model=trained("sgns")).docs) == IDS - {"todo.txt:1"}


def test_only_a_document_with_no_known_word_is_reported_as_that(capsys):
    lone = index(["note"], quiet=False)
    assert "no known word" not in capsys.readouterr().err
    w2vcli.index(["?", "note"], model=lone, quiet=False, threads=1)
    assert "1 document with no known word got a zero vector, such as '2'" in capsys.readouterr().err
