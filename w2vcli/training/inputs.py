"""The first stage of training: from a corpus, or a matrix of --cooc, to the data that the model needs."""

import dataclasses

import numpy as np

from w2vcli.corpus.catalog import Catalog
from w2vcli.corpus.counts.cooccurrence import CountSettings
from w2vcli.corpus.counts.documents import BagFile
from w2vcli.corpus.counts.neighbours import narrowed_matrix, neighboured
from w2vcli.corpus.loading import CorpusRequest, WordFilter, encoded_file, read_corpus
from w2vcli.corpus.sources import source_of
from w2vcli.corpus.tokenizers import TOKENIZERS, WHITESPACE, Tokenizer
from w2vcli.corpus.word_lists import with_word_lists
from w2vcli.formats.matrix import Matrix
from w2vcli.formats.matrix_import import read_matrix
from w2vcli.formats.vocabulary import Vocabulary
from w2vcli.runtime import limits, machine, report
from w2vcli.runtime.arrays import Array
from w2vcli.runtime.errors import DataError, shown
from w2vcli.training.executors import Executor, Text
from w2vcli.training.request import TrainingRequest
from w2vcli.training.settings import Settings
from w2vcli.training.trainer import TrainingData
from w2vcli.vectors.embedding import Embedding


@dataclasses.dataclass
class TrainingInput:
    data: TrainingData
    settings: Settings  # with what only the input could tell
    vocabulary: Vocabulary  # of the first language
    catalog: Catalog
    tokenizer: Tokenizer
    folder: str  # for scratch files
    texts: dict[str, Text] = dataclasses.field(default_factory=dict)  # for each language; none with --cooc

    def bags_of(self, matrix: Matrix) -> BagFile:
        return BagFile.of(matrix, self.folder, self.catalog.shared_rows())

    def bags(self, language: str) -> BagFile:
        """The documents' word counts, which are counted now if the model did not need them."""
        if language not in self.data.bags:
            self.data.bags[language] = self.bags_of(self.texts[language].matrix(CountSettings("bow")))
        return self.data.bags[language]


def _with_word_filter(settings: Settings, word_filter: WordFilter, ready_made: Vocabulary | None) -> Settings:
    """A vocabulary that was made earlier does not say which --min-count it had, but its rarest word does."""
    least = word_filter.least
    if ready_made is not None and word_filter.min_count is None:
        least = int(ready_made.counts.min())
    return dataclasses.replace(settings, min_count=least, max_vocab=word_filter.max_vocab)


def _report_neighbourless(vocabulary: Vocabulary, marks: Array) -> None:
    alone = np.flatnonzero(~marks)
    report.notice(
        f"left out {report.counted(len(alone), 'word')} that never had a neighbour, "
        f"such as {shown(vocabulary.words[alone[0]])}"
    )


def _keep_neighboured(text: Text, old_words: int, imitates_tool: bool) -> None:
    """A model of words learns only from their neighbours. The old words of --init have vectors already."""
    marks = text.neighboured()
    if not marks.any():
        raise DataError(
            f"{text.name}: no two words stand within a window of each other, so there is nothing to train on; "
            "a window ends with its line, so put a whole sentence or sequence on each, or lower --min-count"
        )
    marks[:old_words] = True
    if not marks.all() and not imitates_tool:
        _report_neighbourless(text.vocabulary, marks)
        text.keep_words(np.flatnonzero(marks))


def _neighboured_matrix(matrix: Matrix) -> Matrix:
    """One with no cell at all is left for the trainer to refuse."""
    marks = neighboured(matrix)
    if marks.all() or not marks.any():
        return matrix
    _report_neighbourless(matrix.vocabulary, marks)
    return narrowed_matrix(matrix, marks)


def check_predictions(request: TrainingRequest, found: TrainingInput, predictions: float) -> None:
    """Refuse the result of a prediction model if it is mostly the random start. That of --init is not random."""
    traits = request.traits
    if traits.data != "corpus" or traits.labels or found.data.start or request.imitates_tool:
        return
    if predictions < found.vocabulary.size:
        raise DataError(
            "the run made fewer predictions than it has words, so most vectors would be random; "
            "give more text or more --epochs, or keep every token with --sample 0"
        )


def read_texts(request: TrainingRequest, executor: Executor, start: Embedding | None, folder: str) -> TrainingInput:
    reading, traits, word_filter = request.reading, request.traits, request.word_filter()
    old_words = start.words[start.language(None)].keys if start else None
    if start:
        reading = dataclasses.replace(
            reading, tokenizer=reading.tokenizer or (start.tokenizer and start.tokenizer.with_joining(None))
        )
    if not traits.labels:
        inherited = start.tokenizer.joining if start and start.tokenizer else None
        lists = request.options.text("phrases"), request.options.text("stop_words")
        tokenizer = with_word_lists((reading.tokenizer or WHITESPACE).with_joining(inherited), *lists, reading)
        if tokenizer.joining:
            reading = dataclasses.replace(reading, tokenizer=tokenizer)
    whole_lines = traits.data != "corpus" or traits.documents or traits.labels
    # A classifier chooses its words itself, since those that it leaves out still have n-grams.
    read_filter = WordFilter(min_count=1) if traits.labels else word_filter
    texts = {
        language: executor.read(CorpusRequest(source, reading, read_filter, old_words=old_words), whole_lines)
        for language, source in request.sources.items()
    }
    first, *others = texts.values()
    for other in others:
        if other.catalog.count != first.catalog.count:
            raise DataError(
                f"{first.name} has {first.catalog.count:,} lines and {other.name} has {other.catalog.count:,}; "
                "--parallel files must be aligned line by line"
            )
    if not (traits.documents or traits.labels):
        _keep_neighboured(first, len(old_words or ()), request.imitates_tool)
    if word_filter.min_count is None and (file := encoded_file(next(iter(request.sources.values())))):
        word_filter = dataclasses.replace(word_filter, min_count=file.value("min_count", int))
    settings = _with_word_filter(request.settings, word_filter, word_filter.vocabulary)
    found = TrainingInput(
        TrainingData(start=start), settings, first.vocabulary, first.catalog, first.tokenizer, folder, texts
    )
    found.data.options = request.options
    if (valid := request.options.value("valid")) is not None:
        wanted = CorpusRequest(source_of(valid), reading, WordFilter(min_count=1))
        found.data.valid = read_corpus(wanted, request.options.compute().resources())
    if traits.data == "window":
        found.data.matrix = first.matrix(CountSettings("window", traits.window or CountSettings.window))
    elif traits.data == "bow":
        found.data.bags = {language: found.bags(language) for language in texts}
    return found


def read_counts(request: TrainingRequest, path: str, folder: str) -> TrainingInput:
    kind, word_filter = request.traits.data, request.word_filter()
    matrix = read_matrix(path, kind, word_filter.vocabulary, request.reading)
    settings = _with_word_filter(request.settings, word_filter, matrix.vocabulary)
    if kind == "window":
        matrix = _neighboured_matrix(matrix)
    found = TrainingInput(
        TrainingData(),
        settings,
        matrix.vocabulary,
        Catalog(),
        TOKENIZERS.get(str(matrix.details["tokenizer"])) or request.reading.tokenizer or WHITESPACE,
        folder,
    )
    if kind == "window":
        window = matrix.details.get("window")  # which another tool's file does not record
        known = window if type(window) is int and 0 < window <= limits.WINDOW else None
        found.data.matrix, found.settings = matrix, settings.replaced("window", known)
    else:
        rows = matrix.row_count()
        machine.require_memory(100 * rows, f"{matrix.name}, with {rows:,} rows,", "use fewer documents")
        found.catalog = Catalog(rows, matrix.row_names(0, rows), files=[(0, matrix.name)])
        found.data.bags = {"": found.bags_of(matrix)}
    return found
