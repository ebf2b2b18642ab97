from pathlib import Path

import numpy as np
import pytest
import scipy.io
import scipy.sparse

import w2vcli
from tests import samples
from w2vcli.formats.decoding import UTF8
from w2vcli.formats.matrix_listing import list_matrix
from w2vcli.runtime.errors import DataError

NAMES = ["c.w2v", "c.bin", "c.mtx", "c.npz", "c.tsv"]


def count(name, kind="window", source="corpus.txt"):
    w2vcli.vocab(source, "vocab.txt", min_count=1)
    w2vcli.cooc(source, name, kind=kind, vocab="vocab.txt")


def test_other_tools_read_the_same_cells_with_their_names():
    samples.write_lines("p.jsonl", ['{"id": "x", "text": "a b a"}', '{"id": "y", "text": ""}', '{"text": "b a"}'])
    for name in NAMES:
        count(name, "bow", "p.jsonl")
    for matrix in (scipy.io.mmread("c.mtx"), scipy.sparse.load_npz("c.npz")):
        assert matrix.toarray().tolist() == [[2, 1], [0, 0], [1, 1]]
    assert np.fromfile("c.bin", "<i4,<i4,<f8").tolist() == [(1, 1, 2), (1, 2, 1), (3, 1, 1), (3, 2, 1)]
    assert Path("c.tsv").read_text() == "x\ta\t2\nx\tb\t1\n3\ta\t1\n3\tb\t1\n"
    assert (Path("c.rows.txt").read_text(), Path("c.columns.txt").read_text()) == ("x\ny\n3\n", "a 3\nb 2\n")


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("model, kind", [("glove", "window"), ("docmodel", "bow")])
def test_a_matrix_in_any_format_trains_as_its_corpus_does(model, kind, name, posts):
    count(name, kind, "posts.jsonl")
    options = {"dim": 16, "epochs": 2, "vocab": "vocab.txt"}
    window = {"window": 10} if kind == "window" else {}
    direct = w2vcli.train(posts, model, **options, **window)
    staged = w2vcli.train(None, model, cooc=name, **options)
    assert np.allclose(direct.vectors, staged.vectors, atol=1e-5)
    if kind == "bow":
        assert list(direct.docs) == list(staged.docs)


@pytest.mark.parametrize("name", NAMES[:4])
def test_a_matrix_that_is_cut_short_or_has_another_vocabulary_is_refused(name, corpus):
    count(name)
    samples.write_lines("other.txt", Path("vocab.txt").read_text().splitlines()[::-1])
    with pytest.raises(DataError, match="another vocabulary"):
        w2vcli.train(None, "glove", cooc=name, vocab="other.txt")
    Path(name).write_bytes(Path(name).read_bytes()[:-100])
    with pytest.raises(DataError, match=f"{name}.*(cut short|not a whole|expected a row)"):
        w2vcli.train(None, "glove", cooc=name, vocab="vocab.txt")


@pytest.mark.parametrize("name", NAMES[:4])
def test_a_matrix_of_the_wrong_kind_is_refused(name, corpus):
    count(name, "bow")
    with pytest.raises(DataError, match="cooc --kind window"):
        w2vcli.train(None, "glove", cooc=name)


def test_a_vocabulary_is_read_as_people_save_it_with_counts_in_64_bits(corpus):
    Path("v.txt").write_bytes(f"\ufeffz0\t{2**40}\r\n\r\na1  {2**33} \r\nb1 7".encode())
    assert w2vcli.train(corpus, dim=16, vocab="v.txt").keys == ["z0", "a1", "b1"]
    for content, message in (("a 1\nb\n", "line 2: expected a word"), ("a 2\na 1\n", "line 2: 'a' is also on line 1")):
        Path("v.txt").write_text(content)
        with pytest.raises(DataError, match=message):
            w2vcli.train(corpus, vocab="v.txt")


@pytest.mark.parametrize("name", ["csr.npz", "csc.npz", "coo.npz", "csr.mtx", "csc.mtx", "pattern.mtx"])
@pytest.mark.parametrize("model, kind", [("glove", "window"), ("docmodel", "bow")])
def test_scipys_layouts_and_stored_zeros_load(model, kind, name, corpus):
    count("c.npz", kind)
    matrix = scipy.sparse.load_npz("c.npz")
    if name == "pattern.mtx":
        matrix.data[:] = 1
        scipy.io.mmwrite(name, matrix, field="pattern")
    else:
        matrix.data[::7] = 0
        layout, suffix = name.split(".")
        write = scipy.sparse.save_npz if suffix == "npz" else scipy.io.mmwrite
        write(name, matrix.asformat(layout))
    matrix.eliminate_zeros()
    scipy.sparse.save_npz("clean.npz", matrix)
    options = {"vocab": "vocab.txt", "dim": 16, "epochs": 2}
    clean = w2vcli.train(None, model, cooc="clean.npz", **options)
    found = w2vcli.train(None, model, cooc=name, **options)
    if model == "glove":  # it meets the cells in the file's order, so its vectors are only alike
        assert np.corrcoef(found.vectors.ravel(), clean.vectors.ravel())[0, 1] > 0.98
    else:
        assert np.allclose(found.vectors, clean.vectors, atol=1e-5)


def test_a_word_of_stanfords_vocabulary_may_hold_a_form_feed(corpus):
    count("c.bin")
    Path("c.columns.txt").unlink()
    Path("vocab.txt").write_text(Path("vocab.txt").read_text().replace("a1 ", "a\f1 ").replace("b1 ", "\f "))
    w2vcli.train(None, "glove", cooc="c.bin", vocab="vocab.txt", dim=16, epochs=1, output="m.txt")
    assert {"a\f1", "\f"} <= set(w2vcli.load("m.txt").keys)


def test_a_formula_in_a_matrix_of_text_stays_text_and_reads_back():
    samples.write_lines("corpus.txt", ["=cmd() - -5"])
    count("c.tsv")
    assert set(Path("c.tsv").read_text().split()) == {"'=cmd()", "-", "-5", "1", "0.5"}
    assert "=cmd()" in w2vcli.train(None, "glove", cooc="c.tsv", vocab="vocab.txt", dim=16)


def test_a_symmetric_matrix_market_file_lists_both_halves():
    whole = np.array([[1, 2, 0], [2, 0, 3], [0, 3, 4]])
    scipy.io.mmwrite("c.mtx", scipy.sparse.coo_matrix(whole), symmetry="symmetric")
    [(rows, columns, values)] = list_matrix("c.mtx", UTF8).cells()
    assert (scipy.sparse.coo_matrix((values, (rows, columns))).toarray() == whole).all()
