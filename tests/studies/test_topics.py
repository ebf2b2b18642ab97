import json
from pathlib import Path
from xml.etree import ElementTree

import pytest
from sklearn.cluster import KMeans
from sklearn.linear_model import LogisticRegression
from threadpoolctl import threadpool_info

import w2vcli
from tests import samples
from w2vcli.classify.fitting import fit_classifier
from w2vcli.corpus.reading import Reading
from w2vcli.corpus.sources import source_of
from w2vcli.runtime.errors import DataError, import_extra
from w2vcli.runtime.resources import Compute
from w2vcli.vectors.loading import ModelFile


def test_topics_are_the_planted_ones(cli, trained):
    topics = cli(f"topics {trained('docmodel')} -k 4 --words 5 --assignments a.tsv --json").records
    letters = {str(topic["topic"]): {word[0] for word in topic["words"]} for topic in topics}
    assigned = [line.split("\t") for line in Path("a.tsv").read_text().splitlines()]
    assert [topic["size"] for topic in topics] == [60] * 4 and len(assigned) == 240
    assert all(letters[topic] == {key[0]} for key, topic in assigned)
    assert "lower -k" in cli(f"topics {trained('docmodel')} -k 241", code=1).err


def test_users_text_stays_text_in_pages_plots_and_spreadsheets(cli):
    odd = ["</script><b>x", "$x^2$", "=1+1", "$title"]
    posts = [{"id": odd[n % 4] + str(n), "text": f"{odd[n % 4]} {text}"} for n, text in enumerate(samples.planted(24))]
    w2vcli.train(samples.write_lines("p.jsonl", map(json.dumps, posts)), "docmodel", dim=16, output="m.w2v")
    cli("topics m.w2v -k 4 --words 99 --html t.html --assignments a.csv")
    assert "<b>x" not in Path("t.html").read_text()
    assert "\n'=1+12," in Path("a.csv").read_text()

    cli("plot m.w2v -o p.svg", *odd)
    assert set(odd) <= set(ElementTree.parse("p.svg").getroot().itertext())


def test_documents_are_plotted(cli, trained):
    cli(f"plot {trained('docmodel')} --docs -o p.png")
    assert Path("p.png").read_bytes().startswith(b"\x89PNG")


def test_a_missing_extra_gives_its_install_command():
    with pytest.raises(DataError, match=r'pip install "\.\[lstm\]"'):
        import_extra("a_module_that_is_not_there", "lstm")


def test_scikit_learn_gets_one_thread(trained, posts, monkeypatch):
    seen = []
    for kind in (KMeans, LogisticRegression):

        def fit(self, *data, real=kind.fit):
            seen.extend(library["num_threads"] for library in threadpool_info())
            return real(self, *data)

        monkeypatch.setattr(kind, "fit", fit)
    w2vcli.load(trained("docmodel")).topics(4)
    fit_classifier(ModelFile(str(trained("docmodel"))), source_of(posts), Reading(), Compute())
    assert set(seen) == {1}


def test_a_png_whose_labels_the_font_cannot_draw_is_refused():
    Path("words.vec").write_text("3 2\n猫 1 0\n犬 0 1\nfox 1 1\n", "utf-8")
    with pytest.raises(w2vcli.DataError, match=r"write an \.svg"):
        w2vcli.load("words.vec").plot("p.png")
    assert not Path("p.png").exists()
