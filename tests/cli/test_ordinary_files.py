"""Small files as people have them. All text and numbers in `tests/fixtures/ordinary` are invented."""

import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

import w2vcli
from tests.running import ROOT, command_of

TRAIN = "train --model sgns --dim 16 --threads 1 -o out.vec"


@pytest.fixture(autouse=True)
def files(scratch_folder):
    shutil.copytree(ROOT / "tests/fixtures/ordinary", ".", dirs_exist_ok=True)


@pytest.mark.parametrize(
    "line, words",
    [
        ("lines.json", 12),
        ("no-header.tsv --no-header --text-field 2 --id-field 1", 12),
        ("tokens.jsonl --text-field tokens", 12),
        ("plain.txt.gz", 17),
        ("semicolon.csv", 12),
        ("title-row.csv", 12),
        ("sep-line.csv", 12),
        ("fasttext-labels.txt", 17),
    ],
)
def test_a_corpus_gives_its_words(line, words, cli):
    found = cli(f"vocab --min-count 1 {line}").out.split()[::2]
    assert len(found) == words and set(found) <= set(Path("corpus.txt").read_text().split())


@pytest.mark.parametrize(
    "name, keys, dimension",
    [
        ("space-in-key.bin", ["otter", "sea otter", "heron", "kettle"], 3),
        ("projector.tsv", ["otter", "heron", "kettle"], 3),
        ("space-key.vec", ["otter", " ", "kettle"], 3),
    ],
)
def test_a_vector_file_gives_its_keys(name, keys, dimension):
    model = w2vcli.load(name)
    assert model.keys == keys and model.vectors.shape[1] == dimension and np.abs(model.vectors).max() < 1


def test_stanfords_header_does_not_count_its_last_row():
    assert w2vcli.load("stanford-header.txt").keys[16:] == ["waits", "<unk>"]


def test_a_fasttext_word_model_may_have_met_a_label():
    model = w2vcli.load("fasttext-label-token.bin")
    assert len(model) == 18 and model["otter"] == pytest.approx([0.013759, 0.00052056, 0.022004], rel=1e-4)


@pytest.mark.parametrize(
    "name, column",
    [
        ("wrong-column.tsv", "similarity"),
        ("simlex-layout.txt", "SimLex999"),
        ("pandas-index.csv", ""),
        ("men-lemma.txt", ""),
    ],
)
def test_ratings_come_from_the_right_column(name, column, cli):
    outcome = cli(f"eval words.vec {name}")
    assert outcome.rows[0][2:] == ["1.000000", "6", "0"] and column in outcome.err


def test_bats_sets_each_pair_against_each_other(cli):
    assert cli("eval words.vec bats/1_inflection/I01_plural.txt").rows[0][2:4] == ["0.666667", "12"]
    assert [row[1] for row in cli("eval words.vec bats").rows] == [
        "1_inflection/I01_plural",
        "2_meaning/E01_action",
        "all",
    ]
    Path("either.txt").write_text("otter\totters\nheron\tladles/herons\n")
    assert (
        cli("eval words.vec either.txt").rows[0][3] == "2"
        and w2vcli.load("words.vec").evaluate("either.txt")[-1].score >= 0.5
    )


def test_a_lone_quote_joins_no_rows(cli):
    cli("infer words.vec lone-quote.tsv -o out.vec")
    assert w2vcli.load("out.vec").keys == list("abcd")


def test_label_tokens_are_labels_and_no_part_of_the_text(cli):
    cli("classify fit words.vec fasttext-labels.txt -o tokens.w2v")
    cli("classify fit words.vec labelled.jsonl -o records.w2v")
    assert Path("tokens.w2v").read_bytes() == Path("records.w2v").read_bytes()


def test_labels_that_a_classifier_lacks_are_named_unless_only_their_case_differs(cli):
    cli("classify fit words.vec labelled.jsonl -o records.w2v")
    assert "not among" not in cli("classify test records.w2v unseen-labels.jsonl").err
    renamed = Path("unseen-labels.jsonl").read_text().replace("Animal", "beast").replace("Kitchen", "galley")
    Path("renamed.jsonl").write_text(renamed)
    said = cli("classify test records.w2v renamed.jsonl").err
    assert "'beast', 'galley' are not among the classifier's labels ('animal', 'kitchen')" in said


@pytest.mark.parametrize(
    "line, words",
    [
        (f"{TRAIN} --vocab word-index.vocab --max-vocab 3 corpus.txt", "indices, not counts"),
        (f"{TRAIN} one-word-lines.txt", "no two words stand within a window"),
        (f"{TRAIN} corpus.txt", "leaves nothing to predict; give more text, or lower --min-count"),
        (f"{TRAIN} isolated-node.txt --sample 1e-12", "--sample 1e-12 keeps only 1 token in"),
        (f"{TRAIN} space-in-key.bin", "is a model or a vector file, not text"),
        (f"{TRAIN} --min-count 1 --sample 0 words.vec", "use --init, and to change its format `w2vcli convert`"),
        (f"{TRAIN} --min-count 1 --epochs 5 --sample 1e-3 corpus.txt", "most vectors would be random"),
        ("vocab lfs-pointer.bin", "git lfs pull"),
        ("vocab no-header.tsv", "--no-header"),
        ("query nn lfs-pointer.bin otter", "git lfs pull"),
        ("query nn extra-number.vec otter", "row 2 (line 3): expected a key and 3 numbers, but found 4"),
        ("query nn words.vec --plus otter --minus otter", "zero vector"),
        ("query nn stanford-vectors.bin otter", "use the vectors.txt"),
        ("query nn float64.bin otter", "8 bytes each"),
        ("classify fit words.vec label-lists.jsonl -o out.w2v", "line 1: its label is a list of 2"),
        ("eval words.vec words.vec ratings.tsv", "not a test set"),
        (f"eval words.vec {ROOT}/tests/fixtures/version-1/glove.w2v ratings.tsv", "not a test set"),
    ],
)
def test_a_refusal_names_its_cause(line, words, cli):
    assert words in cli(line, code=1).err and not list(Path().glob("out.*"))


def test_projector_rows_without_their_keys_are_refused():
    Path("projector.metadata.tsv").unlink()
    with pytest.raises(ValueError, match="numbers with no keys"):
        w2vcli.load("projector.tsv")


@pytest.mark.parametrize(
    "line, words",
    [
        (f"{TRAIN} isolated-node.txt", "left out 1 word that never had a neighbour, such as '99'"),
        ("query expand words.vec 'otter unheard'", "left out 1 unknown word: 'unheard'"),
        (
            f"convert {ROOT}/tests/fixtures/version-1/subwords.w2v x.w2v --normalize",
            "without the model's subwords, weights",
        ),
        (f"convert {ROOT}/tests/fixtures/version-1/pv-dm.w2v x.w2v --limit 9", "without the model's search index"),
        ("eval space-key.vec bats/2_meaning/E01_action.txt", "nothing was answered"),
        ("train --model glove --dim 16 corpus.txt --min-count 1", "--model sgns learns better"),
    ],
)
def test_a_doubtful_result_gets_a_notice(line, words, cli):
    assert words in cli(line).err


@pytest.mark.parametrize(
    "line",
    [
        "convert a.npy a.npy.gz",
        "convert a.npy a.keys.txt",
        "vocab - -o corpus.txt",
        "convert projector.tsv projector.tsv.gz",
    ],
)
def test_no_output_replaces_a_file_that_is_read(line):
    w2vcli.load("words.vec").save("a.npy")
    before = {path: path.read_bytes() for path in Path().glob("*.*")}
    with open("corpus.txt") as stdin:
        done = subprocess.run(command_of(line), stdin=stdin, capture_output=True, text=True)
    assert done.returncode == 1 and "is also an input" in done.stderr
    assert {path: path.read_bytes() for path in Path().glob("*.*")} == before
