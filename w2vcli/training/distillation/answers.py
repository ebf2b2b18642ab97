"""Asking the teacher for vectors until a deadline. A checkpoint holds its answers, which are nearly all of the work."""

import contextlib
import hashlib
import itertools
import math
import os
import random
import time
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

import numpy as np

from w2vcli.formats.native import NativeFile, is_native, write_native
from w2vcli.runtime import report, signals
from w2vcli.runtime.arrays import Array, all_finite
from w2vcli.runtime.errors import DataError
from w2vcli.runtime.parallel import Pool
from w2vcli.training.checkpoint import stop_saved_run
from w2vcli.training.distillation import MODEL_NAME
from w2vcli.training.request import CheckpointRequest

Embed = Callable[[list[list[int]]], Array]

_WINDOW = 2048  # inputs that are sorted by length together, so that a batch needs little padding
_BATCH_TOKENS = 1536  # whose activations stay in the processor's cache
_DIFFERENCES = {"teacher": "the teacher differs", "corpus": "the corpus differs"}


class Answered(NamedTuple):
    numbers: Array  # of the inputs that there was time for, rising
    vectors: Array


class _Batch(NamedTuple):
    key: int  # a hash of the inputs
    numbers: list[int]
    inputs: list[list[int]]


def _batches(inputs: Iterable[list[int]]) -> Iterator[_Batch]:
    """The same inputs give the same batches. A window's come in random order, so a deadline favours no length."""
    numbered = enumerate(inputs)
    while window := list(itertools.islice(numbered, _WINDOW)):
        window.sort(key=lambda entry: -len(entry[1]))
        batches = []
        start = 0
        while start < len(window):
            size = max(1, _BATCH_TOKENS // len(window[start][1]))
            numbers = [number for number, _ in window[start : start + size]]
            sequences = [sequence for _, sequence in window[start : start + size]]
            digest = hashlib.blake2b(repr(sequences).encode(), digest_size=8).digest()
            batches.append(_Batch(int.from_bytes(digest, "little", signed=True), numbers, sequences))
            start += size
        random.Random(len(window)).shuffle(batches)
        yield from batches


def saved_run(checkpoint: CheckpointRequest | None) -> NativeFile | None:
    """The run to resume, if there is one."""
    if checkpoint is None:
        return None
    path = checkpoint.path
    if checkpoint.resume and os.path.exists(path):
        file = NativeFile(path, "checkpoint", mapped=False)
        file.verify()
        if file.value("identity", dict).get("model") != MODEL_NAME:
            raise DataError(f"{path}: is from `w2vcli train`, not from `distill`; name another --checkpoint")
        return file
    if checkpoint.resume:
        report.notice(f"{path}: no checkpoint yet, so distilling starts from the beginning")
    elif is_native(path) and not NativeFile(path, "checkpoint").value("finished", bool):
        raise DataError(f"{path}: holds an unfinished run; add --resume to go on with it, or delete it to start again")
    return None


class Answers:
    """`identity` ties a checkpoint to its teacher and corpus."""

    def __init__(
        self, embed: Embed, dimension: int, pool: Pool, checkpoint: CheckpointRequest | None, identity: dict[str, int]
    ) -> None:
        self._embed = embed
        self._dimension = dimension
        self._pool = pool
        self._checkpoint = checkpoint
        self._identity = identity
        self._known: dict[int, Array] = {}  # by a batch's key
        self.seconds = 0.0  # that the teacher has worked, in this run and in those that it resumes
        self._next_save = time.monotonic() + checkpoint.every if checkpoint else math.inf
        self._stop_signals: list[int] = []  # that have arrived, and wait for the checkpoint to be saved

    def restore(self, file: NativeFile) -> None:
        saved = file.value("identity", dict)
        if changed := [text for name, text in _DIFFERENCES.items() if saved.get(name) != self._identity[name]]:
            raise DataError(
                f"{file.path}: is from another run: {'; '.join(changed)}. "
                "Repeat that run's command, or leave out --resume"
            )
        keys = file.tensor("keys", np.int64, None)
        sizes = file.tensor("sizes", np.int64, len(keys))
        vectors = file.tensor("vectors", np.float16, int(sizes.sum()), self._dimension)
        self.seconds = file.value("seconds", float)
        file.require(all_finite(vectors) and 0 <= self.seconds < math.inf, "it holds NaN")
        self._known = dict(zip(keys.tolist(), np.split(vectors, np.cumsum(sizes))[:-1], strict=True))
        report.notice(f"resuming from {file.path}, with {self.seconds:.0f} s of the teacher's work")

    @contextlib.contextmanager
    def saved_before_stopping(self) -> Iterator[None]:
        """Around all of a run's questions. With a checkpoint, a signal to stop waits until the answers are saved."""
        if self._checkpoint is None:
            yield
            return
        with signals.deferred() as self._stop_signals:
            yield
            self.save()
        self._stop_if_asked()

    def _stop_if_asked(self) -> None:
        if self._checkpoint and self._stop_signals:
            self.save()
            stop_saved_run(self._checkpoint.path, self._stop_signals[0])

    def ask(self, label: str, inputs: Iterable[list[int]], count: int, deadline: float, least: int = 0) -> Answered:
        """Answer the `count` inputs in about their order until the `deadline`, but at least `least` of them."""
        numbers: list[int] = []
        blocks = [np.empty((0, self._dimension), np.float16)]

        def is_wanted(batch: _Batch) -> bool:
            return batch.key in self._known or len(numbers) < least or time.monotonic() < deadline

        start = time.monotonic() - self.seconds
        with report.progress(label, count, "") as advance:
            for batch, vectors in self._pool.stream(self._answer, itertools.takewhile(is_wanted, _batches(inputs))):
                self._known[batch.key] = vectors
                self.seconds = time.monotonic() - start
                numbers += batch.numbers
                blocks.append(vectors)
                advance(len(vectors))
                if self._stop_signals:
                    break
                if time.monotonic() >= self._next_save:
                    self.save()
        self._stop_if_asked()
        order = np.argsort(numbers)
        return Answered(np.array(numbers, np.int64)[order], np.concatenate(blocks)[order].astype(np.float32))

    def _answer(self, batch: _Batch) -> tuple[_Batch, Array]:
        known = self._known.get(batch.key)
        if known is not None and len(known) == len(batch.inputs):
            return batch, known
        vectors = self._embed(batch.inputs)
        if not all_finite(vectors):
            raise DataError("the teacher gives NaN, so its weights are damaged; get the model again")
        return batch, vectors.astype(np.float16)

    def save(self, finished: bool = False) -> None:
        if self._checkpoint is None:
            return
        blocks = list(self._known.values())
        metadata = {"identity": {"model": MODEL_NAME, **self._identity}, "seconds": self.seconds, "finished": finished}
        tensors = {
            "keys": np.array(list(self._known), np.int64),
            "sizes": np.array([len(block) for block in blocks], np.int64),
            "vectors": np.concatenate([np.empty((0, self._dimension), np.float16), *blocks]),
        }
        write_native(self._checkpoint.path, "checkpoint", metadata, tensors)
        self._next_save = time.monotonic() + self._checkpoint.every
