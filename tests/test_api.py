import json
from pathlib import Path

import numpy as np
import pandas
import pytest

import w2vcli
from tests import samples
from tests.open_files import files_left_open


def test_paths_strings_and_token_lists_train_as_the_command_does(cli, corpus):
    cli("train --model sgns corpus.txt --dim 16 --threads 1 --min-count 2")
    texts = samples.planted()
    for source in ("corpus.txt", corpus, iter(texts), (text.split() for text in texts)):
        w2vcli.train(source, model="sgns", dim=16, threads=1, min_count=2).save("m.w2v")
        assert Path("m.w2v").read_bytes() == Path("corpus.sgns.w2v").read_bytes()
    assert not np.allclose(w2vcli.train(corpus, dim=16, threads=1, seed=2).vectors, w2vcli.load("m.w2v").vectors)


def test_a_model_answers_by_key(trained):
    model = w2vcli.load(trained("pv-dbow"))
    assert model.vectors.shape == (len(model.keys), 16) and (model["A1"] == model.vectors[model.keys.index("a1")]).all()
    assert "a1" in model and "e1" not in model and (model.docs["b-1"] == model.docs.vectors[1]).all()
    assert (model.infer([["a1", "a2"]]) == model.infer(["A1, a2!"])).all()
    with pytest.raises(KeyError, match="nearest spellings: a14"):
        model["a144"]


@pytest.mark.parametrize("options", [{"size": 10}, {"dim": 0}, {"dim": "9"}, {"x_max": 3}, {"model": "bert"}])
def test_a_bad_option_is_a_value_error_that_names_it(options):
    with pytest.raises(ValueError, match=next(iter(options)).replace("_", "-")):
        w2vcli.train(["a"], **options)


def test_numpy_numbers_work_for_every_option(corpus):
    plain = {
        "dim": 16,
        "threads": 1,
        "lr": 0.5**5,
        "min_count": 2,
        "memory": 1 << 20,
        "deterministic": True,
        "history": False,
    }
    w2vcli.train(corpus, "cbow", output="plain.w2v", **plain)
    w2vcli.train(corpus, "cbow", output="numpy.w2v", **{name: np.array([value])[0] for name, value in plain.items()})
    assert Path("numpy.w2v").read_bytes() == Path("plain.w2v").read_bytes()
    model = w2vcli.load("numpy.w2v", limit=np.int32(30))
    assert len(model.nearest("z1", np.int64(9), restrict=np.uint8(20))) == 9
    assert model.infer("z1", threads=np.int64(1)).any()


def test_search_expansion_topics_and_evaluation_answer_as_their_commands_do(cli, trained):
    path = trained("docmodel")
    model = w2vcli.load(path)
    samples.write_lines("pairs.tsv", ["a1\ta2\t9", "b1\tb2\t8", "a1\tb1\t2", "c1\td1\t1"])
    assert [hit.key for hit in model.search("c1 c2", lexical=0.5)] == [
        row[2] for row in cli(f"query search {path} 'c1 c2' --lexical 0.5").rows
    ]
    assert [key for key, _ in model.expand("c1 c2", 3)] == [
        row[2] for row in cli(f"query expand {path} 'c1 c2' -k 3").rows
    ]
    assert [topic.words[""] for topic in model.topics(4)] == [
        row["words"] for row in cli(f"topics {path} -k 4 --json").records
    ]
    assert model.evaluate("pairs.tsv")[-1].score == pytest.approx(float(cli(f"eval {path} pairs.tsv").rows[-1][2]))


def test_records_are_read_as_records_and_paths_as_files(posts):
    records = [json.loads(line) for line in posts.read_text().splitlines()]
    options = {"model": "pv-dbow", "dim": 16, "epochs": 2, "threads": 1}
    model = w2vcli.train(posts, **options)
    frame = pandas.DataFrame(records)
    for make in (lambda: records, lambda: frame, lambda: frame.to_dict("list"), lambda: Path().glob("*.jsonl")):
        other = w2vcli.train(make(), **options)
        assert list(other.docs) == list(model.docs) and (other.docs.vectors == model.docs.vectors).all()
        assert (model.infer(make()) == model.infer(posts)).all()
    assert model.infer(pandas.Series(["a1", None, float("nan")])).any(axis=1).tolist() == [True, False, False]
    with pytest.raises(ValueError, match="no field 'text', only 'id', 'label', 'body'"):
        model.infer(frame.rename(columns={"text": "body"}))
    with pytest.raises(w2vcli.DataError, match="are the names of files"):
        model.infer(["posts.jsonl"])


@pytest.mark.parametrize("buckets", [2_000_000, 50], ids=["no bucket shared", "every bucket shared"])
def test_a_word_with_no_trained_ngram_is_unknown_everywhere(corpus, buckets):
    model = w2vcli.train(corpus, subwords="3-6", buckets=buckets, dim=8, sample=0, threads=1)
    collection = model.index(samples.planted()[:20])
    for ask in (model.__getitem__, model.nearest, model.expand):
        assert len(ask("a12x"))
        with pytest.raises(KeyError):
            ask("qqxyzw")
    assert collection.search("a12x") and collection.search("qqxyzw") == []
    assert "qqxyzw" not in model
    assert not model.infer("qqxyzw").any()
    assert np.allclose(model.infer("a12x"), model["a12x"], atol=1e-6)


def test_a_model_cut_to_few_words_still_composes_from_trained_ngrams(corpus):
    model = w2vcli.train(corpus, subwords="3-6", dim=8, sample=0, threads=1)
    cut = model.convert(limit=1)
    dropped = next(word for word in model.keys if len(word) == 3 and word[0] != model.keys[0][0])
    assert np.allclose(cut[dropped + "x"], model[dropped + "x"])


@pytest.mark.parametrize("name", ["sgns", "cbow", "glove", "svd", "docmodel", "pv-dbow", "pv-dm", "supervised"])
def test_training_leaves_no_file_open(name):
    records = [{"text": text, "label": text[0]} for text in samples.planted()[:60]]
    assert files_left_open(lambda: w2vcli.train(records, model=name, dim=4, threads=2), calls=4) == 0


def test_too_few_pairs_to_fix_a_rotation_are_refused(trained, tmp_path):
    model = w2vcli.load(trained("sgns"))
    (tmp_path / "pairs.txt").write_text("a1 a1\nb1 b1\nc1 c1\n" * 10)
    with pytest.raises(w2vcli.DataError, match="3 pairs of words cannot fix a rotation in 16 dimensions"):
        model.convert(align_to=model, dictionary=tmp_path / "pairs.txt")


def test_the_language_that_a_model_was_loaded_in_holds_for_conversion_and_topics():
    english = samples.planted(40)
    german = [text.replace("a", "ä").replace("z", "ß") for text in english]
    w2vcli.train(None, "docmodel", parallel={"en": english, "de": german}, dim=4, output="both.w2v")
    model = w2vcli.load("both.w2v", lang="de")
    w2vcli.convert(model, "german.vec")
    assert w2vcli.load("german.vec").keys == model.keys
    assert [list(topic.words) for topic in model.topics(2, of="words")] == [["de"], ["de"]]


def test_a_frames_named_index_is_a_field():
    frame = pandas.DataFrame({"id": [f"d{number}" for number in range(40)], "text": samples.planted(40)})
    assert list(w2vcli.train(frame.set_index("id"), "docmodel", dim=4, epochs=1).docs) == list(frame["id"])
