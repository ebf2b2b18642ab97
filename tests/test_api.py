import json
from pathlib import Path

import numpy as np
import pandas
import pytest

import w2vcli
from tests import samples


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
    model, path = w2vcli.load(trained("docmodel")), trained("docmodel")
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
    model, frame = w2vcli.train(posts, **options), pandas.DataFrame(records)
    for make in (lambda: records, lambda: frame, lambda: frame.to_dict("list"), lambda: Path().glob("*.jsonl")):
        other = w2vcli.train(make(), **options)
        assert list(other.docs) == list(model.docs) and (other.docs.vectors == model.docs.vectors).all()
        assert (model.infer(make()) == model.infer(posts)).all()
    assert model.infer(pandas.Series(["a1", None, float("nan")])).any(axis=1).tolist() == [True, False, False]
    with pytest.raises(ValueError, match="no field 'text', only 'id', 'label', 'body'"):
        model.infer(frame.rename(columns={"text": "body"}))
    with pytest.warns(UserWarning, match="are the names of files"):
        model.infer(["posts.jsonl"])
