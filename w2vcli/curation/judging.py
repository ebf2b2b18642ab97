"""Giving each batch of records the classifier's verdicts, on this machine or from the workers of a cluster."""

import contextlib
import functools
from collections.abc import Iterator
from typing import Protocol

import numpy as np

from w2vcli.corpus.reading import Reading
from w2vcli.corpus.records import RecordBatch
from w2vcli.corpus.records.verbatim_reader import read_verbatim
from w2vcli.corpus.sources import Source, paths_of
from w2vcli.curation.label_rule import LabelRule, Verdicts
from w2vcli.runtime.errors import DataError
from w2vcli.runtime.parallel import Pool
from w2vcli.runtime.resources import Compute, Resources

JudgedBatch = tuple[RecordBatch, Verdicts]


class Judge(Protocol):
    def judged(self, source: Source) -> Iterator[JudgedBatch]:
        """The source's records, in order."""


def _joined(parts: list[Verdicts]) -> Verdicts:
    return Verdicts._make(map(np.concatenate, zip(*parts)))


class LenientJudge:
    """Without a classifier, every record passes."""

    def __init__(self, reading: Reading, pool: Pool) -> None:
        self._reading = reading
        self._pool = pool

    def judged(self, source: Source) -> Iterator[JudgedBatch]:
        for batch in read_verbatim(source, self._reading, pool=self._pool):
            yield batch, Verdicts.all_passing(len(batch))


class LocalJudge:
    def __init__(self, rule: LabelRule, reading: Reading, resources: Resources) -> None:
        self._rule = rule
        self._reading = reading
        self._resources = resources
        self._scoring = Pool(1)  # one thread for all shards, since each thread has a cache of words

    def judged(self, source: Source) -> Iterator[JudgedBatch]:
        pool = self._resources.pool
        size = self._rule.classifier.scorer.batch_size(self._rule.query, pool.threads)
        batches = read_verbatim(source, self._reading, size=size, pool=pool)
        paths = paths_of(source)
        if paths and "-" not in paths:  # one batch is scored while the next is read, and the last is written
            return self._scoring.stream(self._with_verdicts, batches)
        return map(self._with_verdicts, batches)

    def _with_verdicts(self, batch: RecordBatch) -> JudgedBatch:
        best = self._rule.classifier.scorer.best_labels(batch, self._rule.query, self._resources)
        return batch, self._rule.verdicts(best)


def _verdicts_on_part(rule: LabelRule, part: Source, reading: Reading, compute: Compute) -> list[Verdicts]:
    """A worker's job."""
    return [verdicts for _, verdicts in LocalJudge(rule, reading, compute.resources()).judged(part)]


class ClusterJudge:
    """The workers send only verdicts, in the corpus's order, and the records are read here to be written."""

    def __init__(self, parts: Iterator[list[Verdicts]], reading: Reading, pool: Pool) -> None:
        self._arriving = (verdicts for part in parts for verdicts in part)
        self._unused = Verdicts.all_passing(0)
        self._reading = reading
        self._pool = pool

    def judged(self, source: Source) -> Iterator[JudgedBatch]:
        for batch in read_verbatim(source, self._reading, pool=self._pool):
            yield batch, self._next_verdicts(len(batch))

    def _next_verdicts(self, count: int) -> Verdicts:
        while len(self._unused.passes) < count:
            more = next(self._arriving, None)
            if more is None:
                raise _other_records()
            self._unused = _joined([self._unused, more])
        taken = Verdicts._make(column[:count] for column in self._unused)
        self._unused = Verdicts._make(column[count:] for column in self._unused)
        return taken

    def check_all_used(self) -> None:
        if len(self._unused.passes) or next(self._arriving, None):
            raise _other_records()


def _other_records() -> DataError:
    return DataError("the workers read other records than this machine did; give every machine the same corpus")


@contextlib.contextmanager
def open_judge(
    rule: LabelRule | None, source: Source, reading: Reading, compute: Compute, resources: Resources
) -> Iterator[Judge]:
    """The judge is to be asked about all of `source`, in order: at once, or file by file."""
    if rule is None:
        yield LenientJudge(reading, resources.pool)
    elif compute.cluster and source:
        from w2vcli.training.cluster.connection import connect
        from w2vcli.training.cluster.mapping import mapped

        with connect(compute, resources) as workers:
            parts = mapped(workers, functools.partial(_verdicts_on_part, rule), source, reading, compute)
            judge = ClusterJudge(parts, reading, resources.pool)
            yield judge
            judge.check_all_used()
    else:
        yield LocalJudge(rule, reading, resources)
