import random
import resource
from collections import Counter

import numpy as np
import pytest

from tests import samples
from w2vcli.corpus.counts.cooccurrence import CountSettings, count_matrix
from w2vcli.corpus.counts.runs import Counts, Runs
from w2vcli.corpus.loading import CorpusRequest, WordFilter, read_corpus
from w2vcli.corpus.reading import Reading
from w2vcli.corpus.sources import PythonDocuments
from w2vcli.runtime.parallel import Pool
from w2vcli.runtime.resources import Resources

SETTINGS = [
    CountSettings("window", 4),
    CountSettings("window", 30),
    CountSettings("window", 1, "flat"),
    CountSettings("follow"),
    CountSettings("context", 2),
    CountSettings("ngram", order=2),
    CountSettings("ngram", order=3),
    CountSettings("ngram", order=9),
    CountSettings("bow"),
]


def plain_count(documents, known, settings):
    cells = Counter()
    position = 0
    for number, words in enumerate(documents, 1):
        kept = [word for word in words if word in known]
        order = 2 if settings.kind == "follow" else settings.order
        for place, word in enumerate(kept):
            near = range(max(place - settings.window, 0), min(place + settings.window + 1, len(kept)))
            position += 1
            if settings.kind == "bow":
                cells[str(number), word] += 1
            for other in near if settings.kind in ("context", "window") else ():
                if settings.kind == "context":
                    cells[str(position), kept[other]] = 1
                elif other != place:
                    cells[word, kept[other]] += 1 if settings.weighting == "flat" else 1 / abs(other - place)
        for place in range(len(words) - order + 1) if settings.kind in ("follow", "ngram") else ():
            *history, word = gram = words[place : place + order]
            if known.issuperset(gram):
                cells[" ".join(history), word] += 1
    return cells


@pytest.mark.parametrize("memory", [64 << 10, 2 << 30])
@pytest.mark.parametrize("settings", SETTINGS, ids=str)
def test_each_kind_equals_a_plain_count(settings, memory):
    generator = random.Random(str(settings))
    lengths = [0, 1, 7000, *(generator.randrange(40) for _ in range(200)), 0]
    documents = [[f"w{int(1000 ** generator.random())}" for _ in range(length)] for length in lengths]
    resources = Resources(Pool(3), ".", memory)
    corpus = read_corpus(CorpusRequest(PythonDocuments(documents), Reading(), WordFilter(min_count=3)), resources)
    matrix = count_matrix(corpus, settings, resources)
    words = list(corpus.vocabulary.words)
    cells = [cell for batch in matrix.cells() for cell in zip(*(part.tolist() for part in batch))]
    names = list(matrix.row_names(0, matrix.row_count()))
    found = {(names[row], words[column]): value for row, column, value in cells}
    expected = plain_count(documents, set(words), settings)
    assert cells == sorted(cells) and len(cells) == len(expected) and found.keys() == expected.keys()
    assert np.allclose([found[cell] for cell in expected], list(expected.values()), rtol=1e-6)


def test_thousands_of_runs_merge_in_64_bits_within_the_open_file_limit():
    before = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(before[0], 1024), before[1]))
    try:
        runs = Runs(Resources(Pool(2), ".", 64 << 10))
        for number in range(3000):
            runs.add([Counts(np.array([[0], [1 + number % 2]]), np.array([2**31 + 1, 1]))])
        assert np.concatenate([batch.sums for batch in runs.merged()]).tolist() == [3000 * (2**31 + 1), 1500, 1500]
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, before)


def test_threads_and_memory_change_no_byte(cli, corpus):
    for number, flags in enumerate(["--threads 1", "--threads 2 --memory 64K", "--threads 8"]):
        cli(f"cooc corpus.txt -o {number}.w2v {flags}")
    assert len({corpus.with_name(f"{number}.w2v").read_bytes() for number in range(3)}) == 1


def test_a_cell_above_the_precision_of_a_float32_is_exact(cli):
    samples.write_lines("c.txt", ["a " * 90_001])
    cli("cooc c.txt -o c.tsv --window 100 --weighting flat")
    assert open("c.tsv").read() == f"a\ta\t{2 * sum(90_001 - distance for distance in range(1, 101))}\n"


def test_stanfords_corpus_gives_its_words_and_cells(cli, data):
    folder = data / "formats/stanford"
    theirs = (folder / "vocab.txt").read_text().splitlines()
    corpus = f"{folder}/corpus.txt --tokenizer whitespace --min-count 2"
    assert sorted(cli(f"vocab {corpus}").out.splitlines()) == sorted(theirs)
    rows = cli(f"cooc {corpus} --window 15 -o - --format tsv").rows
    words = [None, *(line.split()[0] for line in theirs)]
    records = np.fromfile(folder / "cooccurrence.bin", "<i4,<i4,<f8").tolist()
    expected = {(words[row], words[column]): value for row, column, value in records}
    # Stanford's merge reads its empty overflow file as a second copy of the first record.
    expected[words[1], words[1]] /= 2
    assert {(row, column): float(value) for row, column, value in rows} == pytest.approx(expected, abs=1e-6)
    cli(f"train --model glove --dim 16 --vocab {folder}/vocab.txt --cooc {folder}/cooccurrence.bin -o m.vec")
    assert open("m.vec").readline() == f"{len(theirs)} 16\n"
