"""`python -m w2vcli.compat` and `install()`, each in a process of its own."""

import json
import os
import subprocess
import sys

import pytest

from tests.running import ROOT

COMPAT = ["-m", "w2vcli.compat"]

SURROUNDINGS = """
import atexit, json, sys
def report():
    print(json.dumps([__name__, __file__, sys.argv, sys.path[0]]))
if __package__ is None:
    atexit.register(lambda: sys.modules["__main__"].report())
else:
    report()
sys.exit(7)
"""

OURS = """
import importlib.metadata, importlib.util, sys
import gensim as earlier
import w2vcli.compat
w2vcli.compat.install()
w2vcli.compat.install()
assert importlib.util.find_spec("fasttext") and importlib.util.find_spec("gensim.models.word2vec")
import fasttext.util, gensim.models.word2vec
from fasttext.FastText import _FastText
from gensim.models import *
from w2vcli.compat.gensim import models
assert Word2Vec is gensim.models.word2vec.Word2Vec is word2vec.Word2Vec is models.Word2Vec
assert _FastText.__module__.startswith("w2vcli.")
assert importlib.metadata.version("gensim") == gensim.__version__
assert doc2vec.FAST_VERSION > -1
assert keyedvectors.FastTextKeyedVectors is models.fasttext.FastTextKeyedVectors
assert not hasattr(gensim.models, "Absent")
gensim.parsing.preprocessing.STOPWORDS = {"otter"}
assert gensim.parsing.remove_stopwords("the otter") == "the"
for statement in ["import gensim.corpora", "from gensim import downloader", "from gensim.utils import chunkize"]:
    try:
        exec(statement)
    except ImportError as error:
        print(error)
"""

WORKERS = """
import multiprocessing, joblib
def origin():
    from gensim.models import Word2Vec
    return Word2Vec.__module__
if __name__ == "__main__":
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        print(pool.apply(origin))
    print(*joblib.Parallel(2)([joblib.delayed(origin)()]))
"""

REAL = """
from gensim.models import *
from gensim.models.ldamodel import LdaModel
import gensim
assert TfidfModel is tfidfmodel.TfidfModel
from gensim.test.utils import common_texts
words = gensim.corpora.Dictionary(common_texts)
words.save("words")
gensim.corpora.MmCorpus.serialize("bags", [words.doc2bow(text) for text in common_texts])
assert gensim.models.LdaModel is LdaModel
topics = LdaModel(gensim.corpora.MmCorpus("bags"), 2, gensim.corpora.Dictionary.load("words"))
vectors = Word2Vec(common_texts, min_count=1, vector_size=4).wv
terms = gensim.similarities.SparseTermSimilarityMatrix(gensim.similarities.WordEmbeddingSimilarityIndex(vectors), words)
assert terms.matrix.nnz > len(words)
print(topics.get_topics().shape, gensim.models.KeyedVectors.__module__.split(".")[0])
"""


@pytest.fixture
def python(tmp_path):
    def run(*arguments):
        environment = os.environ | {"PYTHONPATH": str(ROOT)}
        command = [sys.executable, *arguments]
        return subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)

    return run


@pytest.mark.parametrize("target", [["folder/job.py"], ["-m", "folder.job"]])
def test_a_program_runs_as_under_python(python, tmp_path, target):
    (tmp_path / "folder").mkdir()
    (tmp_path / "folder/job.py").write_text(SURROUNDINGS)
    plain = python(*target, "-h", "a b")
    ours = python(*COMPAT, *target, "-h", "a b")
    assert json.loads(ours.stdout) == json.loads(plain.stdout)
    assert ours.returncode == 7


def test_a_missing_script_is_named(python):
    result = python(*COMPAT, "absent.py")
    assert result.returncode == 2
    assert "absent.py" in result.stderr


def test_imports_give_ours_and_a_broken_gensim_spoils_only_what_we_lack(python, tmp_path):
    (tmp_path / "gensim").mkdir()
    (tmp_path / "gensim/__init__.py").touch()
    (tmp_path / "gensim/utils.py").write_text("raise ValueError('numpy.dtype size changed')")
    result = python("-c", OURS)
    assert result.returncode == 0, result.stderr
    corpora, downloader, chunkize = result.stdout.splitlines()
    assert "gensim.corpora" in corpora
    assert "neither in w2vcli" in downloader
    assert "numpy.dtype size changed" in chunkize


@pytest.mark.slow
def test_without_gensim_what_we_lack_says_to_install_it(python):
    hide_gensim = "import w2vcli.compat as c, sys; c.install(); import gensim; del sys.path[2:]; "
    for statement in ["import gensim.corpora", "from gensim.models import LdaModel"]:
        last_line = python("-c", hide_gensim + statement).stderr.splitlines()[-1]
        assert last_line.startswith(("ImportError", "ModuleNotFoundError"))
        assert last_line.endswith("pip install gensim")


@pytest.mark.slow
def test_workers_import_ours(python, tmp_path):
    (tmp_path / "job.py").write_text(WORKERS)
    assert python(*COMPAT, "job.py").stdout.split() == ["w2vcli.compat.gensim.models.word2vec"] * 2


@pytest.mark.slow
def test_what_we_lack_comes_from_gensim(python, tmp_path):
    (tmp_path / "job.py").write_text(REAL)
    result = python(*COMPAT, "job.py")
    assert result.stdout == "(2, 12) w2vcli\n"
    assert "too few updates" not in result.stderr  # which gensim logs here, and shows only if it is asked to


@pytest.mark.slow
def test_glove2word2vec_runs_as_a_module(python, tmp_path):
    (tmp_path / "glove.txt").write_text("otter 1.5 2.5\nseal 0.5 3.5\n")
    python(*COMPAT, "-m", "gensim.scripts.glove2word2vec", "-i", "glove.txt", "-o", "out.txt")
    assert (tmp_path / "out.txt").read_text() == "2 2\notter 1.5 2.5\nseal 0.5 3.5\n"
