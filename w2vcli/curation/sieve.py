"""Sending each record to the kept ones, or with its reason to the rejected ones."""

import contextlib
import dataclasses
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from w2vcli.corpus.records import RecordBatch
from w2vcli.corpus.records.output import RecordOutput, open_output
from w2vcli.corpus.records.sinks.base import FieldTypes, LikeField
from w2vcli.corpus.records.verbatim import Column
from w2vcli.corpus.records.verbatim_reader import read_verbatim
from w2vcli.corpus.records.whole_files import WholeFileOutput
from w2vcli.corpus.sources import Piece, Source
from w2vcli.curation.counts import FilterCounts
from w2vcli.curation.judging import Judge, open_judge
from w2vcli.curation.label_rule import Verdicts
from w2vcli.curation.originals import Originals
from w2vcli.curation.request import FilterRequest
from w2vcli.kernels.buckets import NO_TEXT
from w2vcli.runtime import report
from w2vcli.runtime.arrays import Array
from w2vcli.runtime.parallel import Pool
from w2vcli.search.copy_finder import CopyFinder

_PROBABILITY_DIGITS = 6  # about as many as a float32 has
_Output = RecordOutput | WholeFileOutput


@dataclasses.dataclass(frozen=True, kw_only=True)
class Sieve:
    request: FilterRequest
    judge: Judge
    originals: Originals | None  # None if copies are kept
    pool: Pool
    advance: Callable[[float], object]  # the progress bar

    def sift(self, source: Source, outputs: Sequence[str]) -> tuple[FilterCounts, Array]:
        """Write the kept records to the first output, and the others to the second if there is one.

        The array says which records passed the classifier. Only `recall` needs it, so it is empty if copies are kept.
        """
        reading = self.request.reading
        with contextlib.ExitStack() as stack:
            kept = stack.enter_context(open_output(outputs[0], source, reading))
            rejected = None
            if self.request.rejected:
                rejected = stack.enter_context(open_output(outputs[1], source, reading, self._reason_fields()))
            return self._sift_into(source, kept, rejected)

    def sift_shard(self, piece: Piece, outputs: Sequence[str]) -> tuple[FilterCounts, Array]:
        """As `sift`, into files of the shard's own kind."""
        reading = self.request.reading
        if reading.input_format != "files":
            return self.sift([piece], outputs)
        kept = WholeFileOutput(outputs[0], piece, reading)
        rejected = WholeFileOutput(outputs[1], piece, reading) if self.request.rejected else None
        return self._sift_into([piece], kept, rejected)

    def _sift_into(self, source: Source, kept: _Output, rejected: _Output | None) -> tuple[FilterCounts, Array]:
        counts = FilterCounts()
        passes = [np.zeros(0, bool)]
        for batch, verdicts in self.judge.judged(source):
            originals = np.full(len(batch), NO_TEXT)
            if self.originals:
                originals = self.originals.copied_by(batch, verdicts.passes)
                passes.append(verdicts.passes)
            is_kept = verdicts.passes & (originals == NO_TEXT)
            kept.write(batch.verbatim.take(is_kept))
            if rejected:
                self._write_rejected(rejected, batch, ~is_kept, verdicts, originals)
            counts = counts.plus(_counts_of(verdicts.passes, is_kept))
            self.advance(len(batch))
        return counts, np.concatenate(passes)

    def recall(self, piece: Piece, passes: Array) -> None:
        """Give the finder the texts that an earlier run gave it of this shard, without judging or writing them again.

        The copies are among them, since each leads a later identical text to its original.
        """
        if not self.originals:
            return
        for batch in read_verbatim([piece], self.request.reading, pool=self.pool):
            self.originals.copied_by(batch, passes[batch.first : batch.first + len(batch)])
            self.advance(len(batch))

    def _reason_fields(self) -> FieldTypes:
        fields: dict[str, object] = {"reason": str}
        if self.request.label_rule:
            fields |= {"predicted": str, "probability": float}
        if self.originals:
            fields |= {"duplicate_of": LikeField(self.originals.id_field)}
        return fields

    def _write_rejected(
        self, output: _Output, batch: RecordBatch, rows: Array, verdicts: Verdicts, originals: Array
    ) -> None:
        added: dict[str, Column] = {"reason": np.where(verdicts.passes[rows], "duplicate", "label").tolist()}
        if rule := self.request.label_rule:
            names = rule.names(verdicts.labels[rows])
            probabilities = verdicts.probabilities[rows].astype(np.float64).clip(0, 1).round(_PROBABILITY_DIGITS)
            added["predicted"] = names
            added["probability"] = [None if name is None else p for name, p in zip(names, probabilities.tolist())]
        if self.originals:
            added["duplicate_of"] = self.originals.names(originals[rows])
        output.write(batch.verbatim.take(rows), added)


def _counts_of(passes: Array, is_kept: Array) -> FilterCounts:
    passed = int(np.count_nonzero(passes))
    kept = int(np.count_nonzero(is_kept))
    return FilterCounts(kept=kept, other_label=len(passes) - passed, duplicates=passed - kept)


@contextlib.contextmanager
def open_sieve(request: FilterRequest, source: Source) -> Iterator[Sieve]:
    """`source` is the part of the request's that is still to be sifted."""
    resources = request.compute.resources(request.output)
    with contextlib.ExitStack() as stack:
        judge = stack.enter_context(open_judge(request.label_rule, source, request.reading, request.compute, resources))
        originals = None
        if request.min_score is not None:
            finder = CopyFinder(min_score=request.min_score, threads=resources.pool.threads, folder=resources.folder)
            originals = Originals(stack.enter_context(finder), request)
        advance = stack.enter_context(report.progress("filtering", None, " records"))
        yield Sieve(request=request, judge=judge, originals=originals, pool=resources.pool, advance=advance)
