"""One run of `distill`: the teacher's vectors of its tokens, then those of the corpus's text, and then the fit."""

import contextlib
import dataclasses
import itertools
import time
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse

from w2vcli.corpus.reading import Reading
from w2vcli.corpus.sources import Source
from w2vcli.runtime import report
from w2vcli.runtime.arrays import Array, offsets_of, unit
from w2vcli.runtime.errors import DataError, UsageError
from w2vcli.runtime.parallel import Pool, library_threads, spans
from w2vcli.runtime.rules import Scalar
from w2vcli.training.distillation import MODEL_NAME, agreement, start, terms
from w2vcli.training.distillation.answers import Answered, Answers, saved_run
from w2vcli.training.distillation.fit import fitted_rows
from w2vcli.training.distillation.lessons import examples_of, lessons_from
from w2vcli.training.distillation.passages import Passages, sample_passages
from w2vcli.training.distillation.teacher import Teacher, teacher_folder
from w2vcli.training.request import CheckpointRequest
from w2vcli.vectors.static.encoder import StaticEncoder
from w2vcli.vectors.static.token_lists import TokenLists
from w2vcli.vectors.static.whole_words import words_in_vocabulary
from w2vcli.vectors.store import VectorStore

_DEFAULT_DIMENSION = 256

# How --time is shared out. What a stage does not need goes to the later ones.
_READING_SHARE = 0.25
_TOKENS_SHARE = 0.4  # of the time that is left, if there is a corpus
_TEXTS_SHARE = 0.87  # of the time that is left then; the fit gets the rest
_SECONDS_TO_FINISH_A_TOKEN = 6e-5  # to make its row and write it; all that can be is done before the teacher is asked
_SECONDS_TO_EXIT = 1.5
_SAMPLE_BYTES_A_SECOND = 100_000  # about what a small teacher reads on two cores
_SAMPLE_BYTES_RANGE = (1 << 20, 1 << 26)

# What a run does even if --time is too short for it.
_LEAST_TOKENS = 2048
_LEAST_LESSONS = 256

_MOST_LESSONS = 1_000_000  # whose vectors take about 3 GB during the fit
_HELD_OUT_SHARE = 0.05
_MOST_HELD_OUT = 1000
_TEXTS_AT_ONCE = 2048
_PASSAGES_FOR_FREQUENCIES = 20_000


@dataclasses.dataclass(frozen=True, kw_only=True)
class DistillRequest:
    teacher: str
    source: Source | None
    reading: Reading
    dimension: int | None
    seconds: float
    started: float  # on the monotonic clock
    seed: int
    threads: int
    checkpoint: CheckpointRequest | None


class _Taught(NamedTuple):
    texts: list[str]
    vectors: Array  # the teacher's, of length 1


def _matrix_of(tokens: TokenLists, size: int) -> sparse.csr_array:
    """How often each text has each token."""
    ones = np.ones(len(tokens.ids), np.float32)
    matrix = sparse.csr_array((ones, tokens.ids.copy(), tokens.offsets.copy()), shape=(len(tokens.lengths), size))
    matrix.sum_duplicates()
    return matrix


def _rows_as_sums(extension: terms.Extension, token_count: int) -> sparse.csr_array:
    """A new row is its pieces' rows plus a part of its own. So the pieces learn from the word's texts too."""
    lists = [[token, *extension.pieces.get(token, [])] for token in range(token_count, extension.size)]
    ids = np.fromiter(itertools.chain.from_iterable(lists), np.int32)
    lengths = np.fromiter(map(len, lists), np.int64)
    new_rows = _matrix_of(TokenLists(offsets_of(lengths), ids), extension.size)
    old_rows = sparse.eye_array(token_count, extension.size, dtype=np.float32)
    return sparse.vstack([old_rows, new_rows], format="csr")


class Distillation(contextlib.ExitStack):
    """As a context, it limits the libraries' threads, and marks the checkpoint finished if nothing went wrong."""

    def __init__(self, request: DistillRequest) -> None:
        super().__init__()
        self._request = request
        self._pool = Pool(request.threads)
        saved = saved_run(request.checkpoint)
        fetching = time.monotonic()
        folder = teacher_folder(request.teacher)
        self._started = request.started + time.monotonic() - fetching  # a download is not the run's time
        self._passages = self._read_passages()
        self._teacher = Teacher(folder, request.teacher)
        self._dimension = self._checked_dimension()
        identity = {"teacher": self._teacher.checksum, "corpus": self._passages.checksum}
        self._answers = Answers(self._teacher.embed, self._teacher.dimension, self._pool, request.checkpoint, identity)
        if saved:
            self._answers.restore(saved)
            self._started -= self._answers.seconds
        finishing = _SECONDS_TO_EXIT + _SECONDS_TO_FINISH_A_TOKEN * self._teacher.token_count
        self._end = self._started + request.seconds - finishing

    def _read_passages(self) -> Passages:
        request = self._request
        if request.source is None:
            return Passages([], 0)
        size = int(np.clip(request.seconds * _SAMPLE_BYTES_A_SECOND, *_SAMPLE_BYTES_RANGE))
        deadline = self._started + request.seconds * _READING_SHARE
        passages = sample_passages(request.source, request.reading, size, deadline, request.seed)
        if len(passages.texts) < 2 * agreement.LEAST_TEXTS:
            raise DataError(
                f"the corpus has {report.counted(len(passages.texts), 'distinct sentence')}, and fitting needs "
                f"{2 * agreement.LEAST_TEXTS}; give more text, or leave out the CORPUS"
            )
        return passages

    def _checked_dimension(self) -> int:
        most = self._teacher.dimension
        dimension = self._request.dimension or min(_DEFAULT_DIMENSION, most)
        if dimension > most:
            raise UsageError(f"--dim {dimension} is more than the teacher's {most}; lower it")
        return dimension

    def _deadline(self, share: float) -> float:
        now = time.monotonic()
        return now + share * (self._end - now)

    def run(self) -> StaticEncoder:
        self.enter_context(self._teacher.one_thread_a_call())
        self._teacher.use_quickest_numbers()
        encoder = self._fitted() if self._passages.texts else self._from_tokens()
        self.push(self._finish_checkpoint)
        if time.monotonic() > self._started + self._request.seconds:
            report.notice(f"--time {self._request.seconds:g} is too short for this teacher, so the run took longer")
        settings: dict[str, Scalar] = {"model": MODEL_NAME, "teacher": self._teacher.short_name, "dim": self._dimension}
        return dataclasses.replace(encoder, settings=settings | encoder.settings)

    def _finish_checkpoint(self, error_type: object, *_: object) -> None:
        self._answers.save(finished=error_type is None)

    # The teacher's part.

    def _token_vectors(self, frequencies: Array, share: float) -> Array:
        """The most frequent tokens are asked first."""
        teacher = self._teacher
        order = np.argsort(-frequencies, kind="stable")[: np.count_nonzero(frequencies)]
        inputs = (teacher.input_of_tokens([token]) for token in order.tolist())
        answered = self._answers.ask("tokens", inputs, len(order), self._deadline(share), _LEAST_TOKENS)
        if len(answered.numbers) < len(order):
            report.notice(
                f"--time allows asking the teacher about {len(answered.numbers):,} of its {len(order):,} tokens; "
                "the rarer ones are estimated, so raise it for better vectors"
            )
        vectors = start.completed(Answered(order[answered.numbers], answered.vectors), teacher.input_rows)
        start.centre_tokens(vectors, frequencies > 0)
        return vectors

    def _taught(self, label: str, texts: Sequence[str], share: float, least: int) -> _Taught:
        answered = self._answers.ask(label, self._inputs(texts), len(texts), self._deadline(share), least)
        return _Taught([texts[number] for number in answered.numbers], unit(answered.vectors))

    def _inputs(self, texts: Sequence[str]) -> Iterator[list[int]]:
        for first, stop in spans(len(texts), _TEXTS_AT_ONCE):
            yield from self._teacher.inputs_of_texts(texts[first:stop])

    def _likely_frequencies(self) -> Array:
        return start.likely_frequencies(self._teacher.tokenizer, self._teacher.token_count, self._teacher.special_ids)

    # The two ways to a model.

    def _from_tokens(self) -> StaticEncoder:
        tokenizer = self._teacher.tokenizer
        blank = _blank_model(tokenizer.to_str(), self._teacher.token_count, words_in_vocabulary(tokenizer))
        frequencies = self._likely_frequencies()
        with self._answers.saved_before_stopping():
            vectors = self._token_vectors(frequencies, 1.0)
        with library_threads(self._request.threads):
            return _with_table(blank, start.rows_without_corpus(vectors, frequencies, self._dimension))

    def _fitted(self) -> StaticEncoder:
        tokenizer = self._teacher.tokenizer
        texts = self._passages.texts
        held_count = int(np.clip(len(texts) * _HELD_OUT_SHARE, agreement.LEAST_TEXTS, _MOST_HELD_OUT))
        held_out = texts[:held_count]
        passages = texts[held_count:]
        counts = terms.count_terms(passages, tokenizer)
        words = terms.frequent_words(counts, tokenizer)
        phrases = terms.frequent_phrases(counts)
        extension = terms.extended(tokenizer, self._teacher.token_count, words, phrases)
        listed = terms.listed_words(counts, tokenizer, words_in_vocabulary(tokenizer))
        blank = _blank_model(extension.definition, extension.size, listed)
        unseen = set(held_out)
        lessons = [text for text in lessons_from(passages, words + phrases, self._request.seed) if text not in unseen]
        frequencies = np.maximum(self._likely_frequencies(), self._corpus_frequencies(passages))

        with self._answers.saved_before_stopping():
            token_vectors = self._token_vectors(frequencies, _TOKENS_SHARE)
            expected = self._taught("held-out text", held_out, _HELD_OUT_SHARE, agreement.LEAST_TEXTS)
            report.notice(f"asking the teacher about up to {len(lessons):,} sentences and spans")
            taught = self._taught("text", lessons[:_MOST_LESSONS], _TEXTS_SHARE, _LEAST_LESSONS)

        report.notice(f"fitting to its vectors of {len(taught.texts):,}")
        axes = start.principal_axes([token_vectors[frequencies > 0], taught.vectors], self._dimension)
        first_rows = np.zeros((extension.size, self._dimension), np.float32)  # the added ones stay so
        first_rows[: len(token_vectors)] = token_vectors @ axes * start.weights_of(frequencies)
        sums = _rows_as_sums(extension, len(token_vectors))
        bags = _matrix_of(blank.token_lists(taught.texts), extension.size) @ sums
        is_passage = np.fromiter(map(set(passages).__contains__, taught.texts), bool)
        examples = examples_of(bags, taught.vectors, is_passage, axes)
        unfitted = _with_table(blank, sums @ first_rows)
        encoder = _with_table(blank, sums @ fitted_rows(examples, first_rows, self._pool, self._end))
        settings: dict[str, Scalar] = {
            "fitted texts": len(taught.texts),
            "added rows": extension.size - len(token_vectors),
            "agreement": _reported_agreement(encoder, unfitted, expected),
        }
        return dataclasses.replace(encoder, settings=settings)

    def _corpus_frequencies(self, passages: Sequence[str]) -> Array:
        size = self._teacher.token_count
        encodings = self._teacher.tokenizer.encode_batch_fast(
            passages[:_PASSAGES_FOR_FREQUENCIES], add_special_tokens=False
        )
        ids = np.fromiter(itertools.chain.from_iterable(encoding.ids for encoding in encodings), np.int32)
        counts = np.bincount(ids, minlength=size)
        return counts / (counts.sum() + size)  # in a small corpus, to occur once is not to be frequent


def _reported_agreement(encoder: StaticEncoder, unfitted: StaticEncoder, held_out: _Taught) -> float:
    before = agreement.agreement_of(unfitted.encode(held_out.texts), held_out.vectors)
    after = agreement.agreement_of(encoder.encode(held_out.texts), held_out.vectors)
    report.notice(
        f"agreement with the teacher on {after.texts:,} held-out sentences: Spearman {after.correlation:.3f} "
        f"({before.correlation:.3f} before fitting), and the same nearest sentence for {after.same_nearest:.0%}"
    )
    return round(after.correlation, 3)


def _blank_model(tokenizer_json: str, size: int, words: Sequence[str]) -> StaticEncoder:
    """A model that lacks only its table. Tokenising a multilingual teacher's words takes seconds."""
    return StaticEncoder.of(tokenizer_json, np.zeros((size, 1))).with_words(words)


def _with_table(encoder: StaticEncoder, table: Array) -> StaticEncoder:
    return dataclasses.replace(encoder, table=VectorStore(np.ascontiguousarray(table, np.float32)))
