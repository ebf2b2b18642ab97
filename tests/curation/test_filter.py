"""`filter`: which records it keeps, and that a folder of shards survives any interruption."""

import gzip
import json
import os
import shutil
import subprocess
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import w2vcli
from tests import samples
from tests.simulated_ray import simulated_ray
from w2vcli.corpus.records.ledger import LEDGER_NAME
from w2vcli.curation.journal import JOURNAL_NAME, Journal
from w2vcli.curation.sieve import Sieve
from w2vcli.search.copy_finder import CopyFinder

TEXTS = samples.planted()[:60]
WANTED = samples.topic_of(0)
SHARDS = ("a.jsonl.gz", "b.jsonl.gz", "more/c.jsonl.gz")
RECORDS = [{"id": f"r{number}", "text": text, "n": [number]} for number, text in enumerate(TEXTS + TEXTS[:30])]
COPIES = len(RECORDS) - len(TEXTS)


@pytest.fixture(scope="module")
def classifier(tmp_path_factory):
    path = str(tmp_path_factory.mktemp("filter") / "classifier.w2v")
    examples = [{"text": text, "label": samples.topic_of(number)} for number, text in enumerate(samples.planted())]
    w2vcli.train(examples, "supervised", threads=1, output=path)
    return path


@pytest.fixture(autouse=True)
def raw(scratch_folder):
    os.makedirs("raw/more")
    for number, name in enumerate(SHARDS):
        with gzip.open(f"raw/{name}", "wt") as file:
            file.writelines(json.dumps(record) + "\n" for record in RECORDS[30 * number : 30 * number + 30])


@pytest.fixture
def settings(classifier):
    return {"classifier": classifier, "keep": WANTED, "drop_duplicates": True, "threads": 1}


def records_in(folder):
    lines = b"".join(gzip.decompress(Path(folder, name).read_bytes()) for name in SHARDS).splitlines()
    return list(map(json.loads, lines))


def records_of(path):
    return list(map(json.loads, Path(path).read_text().splitlines()))


def test_every_record_is_kept_or_rejected_with_its_reason(cli, classifier):
    done = cli(
        f"filter raw -o clean --rejected rest --classifier {classifier} --keep __label__{WANTED} --drop-duplicates"
    )
    kept = [record for number, record in enumerate(RECORDS[:60]) if samples.topic_of(number) == WANTED]
    assert records_in("clean") == kept
    rejected = records_in("rest")
    assert [record["id"] for record in rejected] == [record["id"] for record in RECORDS if record not in kept]
    for record in rejected:
        number = record["n"][0] % len(TEXTS)
        assert record["predicted"] == samples.topic_of(number)
        expected = ("duplicate", f"r{number}") if record["predicted"] == WANTED else ("label", None)
        assert (record["reason"], record["duplicate_of"]) == expected
    assert f"kept {len(kept)} of 90 records" in done.err.splitlines()[-1]


def test_lines_go_from_stdin_to_stdout(cli):
    done = cli("filter - -o - --drop-duplicates --rejected rest.jsonl", stdin="a b\nb a\na b\n")
    assert done.out == "a b\nb a\n"
    assert records_of("rest.jsonl") == [{"text": "a b", "reason": "duplicate", "duplicate_of": "stdin, document 1"}]


def test_the_threshold_is_that_of_the_likeliest_label(classifier):
    loaded = w2vcli.load(classifier)
    best = [pairs[0] for pairs in loaded.predict(TEXTS)]
    probabilities = sorted(probability for label, probability in best if label == WANTED)
    threshold = probabilities[len(probabilities) // 2]
    w2vcli.filter(TEXTS, "kept.jsonl", classifier=loaded, keep=[WANTED], threshold=threshold)
    expected = [text for text, (label, probability) in zip(TEXTS, best) if label == WANTED and probability >= threshold]
    assert [record["text"] for record in records_of("kept.jsonl")] == expected


def test_a_threshold_that_the_likeliest_label_always_reaches_is_for_any_label(classifier):
    options = {"classifier": classifier, "keep": WANTED, "threshold": 1e-30}
    assert w2vcli.filter(TEXTS, "any.jsonl", **options).kept == len(TEXTS)
    assert w2vcli.filter(TEXTS, "best.jsonl", k=1, **options).kept < len(TEXTS)


def test_an_unknown_label_is_refused_with_a_near_one(classifier):
    with pytest.raises(w2vcli.UsageError, match=f"did you mean '{WANTED}'"):
        w2vcli.filter("raw", "clean", classifier=classifier, keep=WANTED.upper() + "x")
    assert not os.path.exists("clean")


@pytest.mark.parametrize(
    ("output", "options", "message"),
    [
        ("clean", {"drop_duplicates": False}, "say what to keep"),
        ("clean", {"keep": "a"}, "--keep needs --classifier"),
        ("clean", {"cluster": "local"}, "leave out --cluster"),
        ("clean", {"classifier": "a"}, "needs --keep"),
        ("clean", {"rejected": "rest.jsonl"}, "both be folders"),
        ("clean", {"rejected": "clean/rest"}, "neither holds the other"),
        ("clean.jsonl", {"resume": True}, "must be folders"),
        ("raw/clean", {}, "lies in the corpus"),
        ("raw/a.jsonl.gz", {}, "also an input"),
        (".", {}, "holds files of the corpus"),
    ],
)
def test_refusals(output, options, message):
    with pytest.raises(ValueError, match=message):
        w2vcli.filter("raw", output, **{"drop_duplicates": True, **options})
    assert records_in("raw") == RECORDS


def stop_at(monkeypatch, owner, method, turn):
    """That call is interrupted before it does anything."""
    real = getattr(owner, method)
    turns = iter(range(len(SHARDS)))

    def stopping(*arguments):
        if next(turns) == turn:
            raise KeyboardInterrupt
        return real(*arguments)

    monkeypatch.setattr(owner, method, stopping)


@pytest.mark.parametrize(("owner", "method"), [(Sieve, "sift"), (Journal, "add")])
@pytest.mark.parametrize("turn", range(len(SHARDS)))
def test_a_resumed_run_gives_the_records_of_an_unbroken_one(settings, owner, method, turn):
    counts = w2vcli.filter("raw", "whole", rejected="whole-rest", **settings)
    with pytest.MonkeyPatch.context() as monkeypatch, pytest.raises(KeyboardInterrupt):
        stop_at(monkeypatch, owner, method, turn)
        w2vcli.filter("raw", "clean", rejected="rest", **settings)
    finished = {name: os.stat(f"clean/{name}") for name in SHARDS[:turn]}
    with open(f"clean/{JOURNAL_NAME}", "a") as journal:
        journal.write('{"name": "cut sho')
    assert w2vcli.filter("raw", "clean", rejected="rest", resume=True, **settings) == counts
    assert all(os.path.samestat(status, os.stat(f"clean/{name}")) for name, status in finished.items())
    assert (records_in("clean"), records_in("rest")) == (records_in("whole"), records_in("whole-rest"))


def test_resuming_shows_the_finder_the_texts_of_an_unbroken_run(settings, monkeypatch):
    add = CopyFinder.add
    seen = []

    def noting(finder, texts):
        seen.extend(texts)
        return add(finder, texts)

    monkeypatch.setattr(CopyFinder, "add", noting)
    shutil.copy(f"raw/{SHARDS[0]}", f"raw/{SHARDS[1]}")  # a finished shard of copies
    w2vcli.filter("raw", "clean", **settings)
    unbroken = seen.copy()
    seen.clear()
    os.remove(f"clean/{SHARDS[2]}")
    w2vcli.filter("raw", "clean", resume=True, **settings)
    assert seen == unbroken


def test_resuming_writes_a_shard_that_is_gone(settings):
    w2vcli.filter("raw", "clean", rejected="rest", **settings)
    before = records_in("clean"), records_in("rest")
    os.remove(f"rest/{SHARDS[0]}")
    os.remove(f"clean/{SHARDS[2]}")
    w2vcli.filter("raw", "clean", rejected="rest", resume=True, **settings)
    assert (records_in("clean"), records_in("rest")) == before


def test_resuming_refuses_other_settings_and_inputs(settings):
    w2vcli.filter("raw", "clean", **settings)
    for name, value in {"threshold": 0.9, "min_score": 0.8, "rejected": "rest", "keep": samples.topic_of(1)}.items():
        with pytest.raises(w2vcli.DataError, match=f"--{name.replace('_', '-')} changed"):
            w2vcli.filter("raw", "clean", resume=True, **settings | {name: value})
    shutil.copy(f"raw/{SHARDS[1]}", f"raw/{SHARDS[0]}")
    with pytest.raises(w2vcli.DataError, match="the corpus changed"):
        w2vcli.filter("raw", "clean", resume=True, **settings)


def test_shards_of_an_earlier_run_never_pass_for_results(settings, monkeypatch):
    assert w2vcli.filter("raw", "clean", drop_duplicates=True).duplicates == COPIES
    stop_at(monkeypatch, Sieve, "sift", 1)
    with pytest.raises(KeyboardInterrupt):
        w2vcli.filter("raw", "clean", **settings)
    assert [name for name in SHARDS if os.path.exists(f"clean/{name}")] == [SHARDS[0]]
    os.remove(f"raw/{SHARDS[0]}")
    with pytest.raises(w2vcli.DataError, match="would not write .*a.jsonl.gz"):
        w2vcli.filter("raw", "clean", **settings)


@pytest.mark.parametrize("options", [{"output": "raw"}, {"output": "new", "rejected": "raw"}])
@pytest.mark.parametrize("resume", [False, True])
def test_shards_that_filter_did_not_write_are_never_replaced(options, resume):
    for _ in range(2):  # its own are
        w2vcli.filter("raw", "clean", rejected="rest", drop_duplicates=True)
    with pytest.raises(w2vcli.DataError, match="raw: holds files that filter did not write"):
        w2vcli.filter("clean", drop_duplicates=True, resume=resume, **options)
    assert records_in("raw") == RECORDS


def test_shards_that_were_made_from_others_or_corrected_are_never_replaced():
    w2vcli.filter("raw", "clean", drop_duplicates=True)
    w2vcli.filter("clean", "cleaner", drop_duplicates=True)
    with pytest.raises(w2vcli.DataError, match="did not write from this corpus"):
        w2vcli.filter("cleaner", "clean", drop_duplicates=True)
    Path("clean", SHARDS[1]).write_text("corrected")
    with pytest.raises(w2vcli.DataError, match=f"changed since .'{SHARDS[1]}'."):
        w2vcli.filter("raw", "clean", drop_duplicates=True, resume=True)
    assert Path("clean", SHARDS[1]).read_text() == "corrected"


def test_a_kill_just_after_a_shard_took_its_place_can_be_resumed():
    w2vcli.filter("raw", "clean", drop_duplicates=True)
    whole = records_in("clean")
    for path in Path("clean", JOURNAL_NAME), Path("clean", LEDGER_NAME):
        path.write_text(path.read_text()[:-5])
    w2vcli.filter("raw", "clean", drop_duplicates=True, resume=True)
    assert records_in("clean") == whole


@pytest.mark.parametrize("id", [0, 2**60 + 1, 1.5, "12", "007"])
def test_a_copy_names_its_original_by_an_id_of_the_same_type(id):
    samples.write_lines("in.jsonl", map(json.dumps, [{"ID": id, "text": "a"}, {"text": "a"}]))
    w2vcli.filter("in.jsonl", "kept.parquet", rejected="rest.jsonl", drop_duplicates=True)
    assert repr(records_of("rest.jsonl")[0]["duplicate_of"]) == repr(id)


def test_rejected_shards_have_one_schema_though_some_have_no_copy():
    os.mkdir("tables")
    for number in range(2):
        pq.write_table(pa.table({"id": [number], "text": ["a"]}), f"tables/{number}.parquet")
    w2vcli.filter("tables", "clean", rejected="rest", drop_duplicates=True)
    assert pq.read_schema("rest/0.parquet") == pq.read_schema("rest/1.parquet")
    assert pq.read_table("rest")["duplicate_of"].to_pylist() == [0]


def write_notes():
    os.mkdir("notes")
    notes = {"a.md": f"# é\r\n\r\n{TEXTS[0]}".encode(), "c.html": f"<p>{TEXTS[1]}</p>\n".encode()}
    notes["b.md"] = notes["a.md"]
    notes["d.txt"] = b"\xef\xbb\xbfwith a byte order mark"
    for name, content in notes.items():
        Path("notes", name).write_bytes(content)
    return notes


def visible_files(folder):
    return {path.name: path.read_bytes() for path in Path(folder).glob("[!.]*")}


def test_a_whole_file_goes_as_it_is_to_one_of_the_two_folders():
    notes = write_notes()
    copy = notes.pop("b.md")
    for resume in (False, True, False):
        counts = w2vcli.filter(
            "notes", "clean", rejected="rest", input_format="files", drop_duplicates=True, resume=resume
        )
        assert (counts.kept, counts.duplicates) == (3, 1)
        assert visible_files("clean") == notes
        assert visible_files("rest") == {"b.md": copy}


def test_whole_files_leave_no_empty_subfolders():
    for name, text in {"a/first.md": "one", "b/deep/copy.md": "one", "c/other.md": "two"}.items():
        Path("notes", name).parent.mkdir(parents=True)
        Path("notes", name).write_text(text)
    for resume in (False, True, False):
        w2vcli.filter("notes", "clean", rejected="rest", input_format="files", drop_duplicates=True, resume=resume)
        assert sorted(path.name for path in Path("clean").rglob("[!.]*")) == ["a", "c", "first.md", "other.md"]
        assert sorted(path.name for path in Path("rest").rglob("[!.]*")) == ["b", "copy.md", "deep"]


def test_records_of_whole_files_never_get_the_name_of_a_text(classifier):
    write_notes()
    with pytest.raises(ValueError, match=r"end the name in \.jsonl"):
        w2vcli.filter("notes", "all.md", input_format="files", drop_duplicates=True)
    with pytest.raises(ValueError, match="no place for its label"):
        w2vcli.load(classifier).predict(Path("notes"), output="labelled", input_format="files")
    assert sorted(os.listdir()) == ["notes", "raw"]


def test_files_for_a_folder_are_refused_with_the_way_to_get_one():
    with pytest.raises(ValueError, match="--include"):
        w2vcli.filter("raw/a.jsonl.gz", "clean/", drop_duplicates=True)


def test_two_runs_cannot_write_one_folder():
    os.mkdir("clean")
    with Journal("clean").locked(), pytest.raises(w2vcli.DataError, match="another run"):
        w2vcli.filter("raw", "clean", drop_duplicates=True)


def test_a_cluster_gives_the_records_of_one_machine(settings):
    samples.write_lines("raw/plain.jsonl", map(json.dumps, RECORDS))  # the workers cut this one
    counts = w2vcli.filter("raw", "one", rejected="one-rest", **settings)
    with simulated_ray() as ray:
        assert w2vcli.filter("raw", "many", rejected="many-rest", cluster="local", workers=3, **settings) == counts
    assert ray.started == 3
    assert (records_in("many"), records_in("many-rest")) == (records_in("one"), records_in("one-rest"))
    assert records_of("many-rest/plain.jsonl") == records_of("one-rest/plain.jsonl")


@pytest.mark.skipif(not shutil.which("fasttext"), reason="needs fastText")
@pytest.mark.parametrize("loss", ["softmax", "hs"])
def test_a_model_of_fasttext_keeps_what_fasttext_would(loss):
    samples.write_lines("train.txt", (f"__label__{samples.topic_of(n)} {text}" for n, text in enumerate(TEXTS)))
    options = f"-minn 2 -maxn 4 -dim 8 -bucket 999 -epoch 50 -lr 1 -thread 1 -verbose 0 -loss {loss}"
    subprocess.run(f"fasttext supervised -input train.txt -output model {options}".split(), check=True)
    texts = [*TEXTS, "", " ", "__label__", "unknown\nwords", "é\r\n😀", f"__label__x\t{TEXTS[0]}"]
    lines = "".join(text.replace("\n", " ") + "\n" for text in texts).encode()
    answers = subprocess.check_output(["fasttext", "predict", "model.bin", "-"], input=lines).decode().split()
    texts.append(f"{TEXTS[0]} </s> {TEXTS[1]} {TEXTS[1]}")  # of which fastText's module reads only the first part
    answers.append(answers[0])
    samples.write_lines("texts.jsonl", (json.dumps({"text": text}) for text in texts))
    for label in set(answers):
        w2vcli.filter("texts.jsonl", "kept.jsonl", classifier="model.bin", keep=label)
        expected = [text for text, answer in zip(texts, answers, strict=True) if answer == label]
        assert [record["text"] for record in records_of("kept.jsonl")] == expected
