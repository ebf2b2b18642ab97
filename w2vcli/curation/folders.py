"""Filtering a folder of shards into folders of shards, in a way that can be resumed."""

import contextlib
import dataclasses
import os
from collections.abc import Collection, Iterator, Sequence
from pathlib import PurePath
from typing import NamedTuple

from w2vcli.corpus.records.ledger import Ledger, file_stamp
from w2vcli.corpus.records.output import check_record_outputs
from w2vcli.corpus.records.shards import Shard, shard_outputs
from w2vcli.corpus.sources import Piece, paths_of
from w2vcli.curation.counts import FilterCounts
from w2vcli.curation.journal import FinishedShard, Journal, Plan, file_sizes
from w2vcli.curation.request import FilterRequest
from w2vcli.curation.sieve import Sieve, open_sieve
from w2vcli.formats.archives import first_names
from w2vcli.formats.atomic import check_outputs
from w2vcli.formats.streams import files_in
from w2vcli.runtime import report
from w2vcli.runtime.errors import DataError, UsageError, shown
from w2vcli.version import __version__

_NAMES_SHOWN = 3


class ShardTask(NamedTuple):
    piece: Piece
    outputs: list[str]  # for the kept records, and perhaps for the rejected ones


def _is_within(path: str, folder: str) -> bool:
    return PurePath(os.path.realpath(path)).is_relative_to(os.path.realpath(folder))


def shard_tasks(request: FilterRequest) -> list[ShardTask] | None:
    """None if the output is one file."""
    kept = shard_outputs(request.given_paths, request.source, request.output)
    rejected = shard_outputs(request.given_paths, request.source, request.rejected) if request.rejected else None
    if request.rejected and (kept is None) != (rejected is None):
        raise UsageError("-o and --rejected must both be folders, whose names have no suffix, or both be files")
    if kept is None:
        return None
    if rejected is None:
        return [ShardTask(shard.piece, [shard.output]) for shard in kept]
    return [ShardTask(shard.piece, [shard.output, other.output]) for shard, other in zip(kept, rejected)]


def _refuse_other_files(folder: str, planned: Collection[str]) -> None:
    """Whoever reads the folder would take them for results of this run."""
    others = [path for path in files_in(folder) if os.path.normpath(path) not in planned]
    if others:
        names = first_names([shown(os.path.relpath(path, folder)) for path in others], _NAMES_SHOWN)
        raise DataError(
            f"{folder}: holds files that this run would not write ({names}), and that would pass for its results; "
            "move them away, or choose another folder"
        )


def _ledgers(request: FilterRequest) -> list[Ledger]:
    return [Ledger(folder, "filter") for folder in request.outputs]


def _check_folders(request: FilterRequest, tasks: Sequence[ShardTask]) -> None:
    if request.rejected and (
        _is_within(request.rejected, request.output) or _is_within(request.output, request.rejected)
    ):
        raise UsageError("-o and --rejected must be two folders, of which neither holds the other")
    planned = [path for task in tasks for path in task.outputs]
    for folder in request.outputs:
        if any(_is_within(path, folder) for path in paths_of(request.source)):
            raise DataError(f"{folder}: holds files of the corpus; choose another folder")
        _refuse_other_files(folder, set(map(os.path.normpath, planned)))
    check_record_outputs(planned, request.source, request.other_inputs)
    hidden_files = [Journal(request.output).path, *(ledger.path for ledger in _ledgers(request))]
    check_outputs(hidden_files, [*paths_of(request.source), *request.other_inputs])


def _plan_of(request: FilterRequest, tasks: Sequence[ShardTask]) -> Plan:
    """All that decides the results. The threads and the cluster do not."""
    rule = request.label_rule
    reading = {field.name: getattr(request.reading, field.name) for field in dataclasses.fields(request.reading)}
    reading["tokenizer"] = request.reading.tokenizer and request.reading.tokenizer.name
    reading["given"] = sorted(request.reading.given)
    return {
        "the version of w2vcli": __version__,
        "the corpus": [[task.piece.id, *file_stamp(task.piece.path)] for task in tasks],
        "the classifier": request.classifier_file and file_stamp(request.classifier_file),
        "--keep": rule and rule.kept_labels,
        "--threshold": rule and rule.threshold,
        "-k or --lang": rule and [rule.query.k, rule.query.language],
        "--drop-duplicates or --min-score": request.min_score,
        "--rejected": request.rejected and os.path.relpath(request.rejected, request.output),
        "an option on reading": reading,
    }


def _still_finished(journal: Journal, plan: Plan, tasks: Sequence[ShardTask]) -> dict[str, FinishedShard]:
    """The shards that the journal lists, and whose files are still there."""
    listed = journal.finished_shards(plan)
    finished = {}
    for task in tasks:
        shard = listed.get(task.piece.id)
        if shard and shard.is_in_place(task.outputs):
            finished[task.piece.id] = shard
    report.notice(f"resuming: {len(finished):,} of {report.counted(len(tasks), 'shard')} had been finished")
    return finished


def _remove_earlier_results(tasks: Sequence[ShardTask]) -> None:
    """So that a run which is cut short leaves no mixture of two runs."""
    for task in tasks:
        for path in task.outputs:
            with contextlib.suppress(FileNotFoundError):
                os.unlink(path)


def _remove_empty_subfolders(request: FilterRequest, tasks: Sequence[ShardTask]) -> None:
    """Of those that were made for the shards. A whole file is written to only one of the outputs, or to none."""
    for number, folder in enumerate(request.outputs):
        names = [PurePath(os.path.relpath(task.outputs[number], folder)) for task in tasks]
        subfolders = {parent for name in names for parent in name.parents if parent.parts}
        for subfolder in sorted(subfolders, reverse=True):  # each comes before the one that holds it
            with contextlib.suppress(OSError):  # it is not empty
                os.rmdir(os.path.join(folder, subfolder))


def _sifted(task: ShardTask, sieve: Sieve, ledgers: Sequence[Ledger]) -> FinishedShard:
    with contextlib.ExitStack() as stack:
        for ledger, output in zip(ledgers, task.outputs):
            stack.enter_context(ledger.writing(Shard(task.piece, output)))
        counts, passes = sieve.sift_shard(task.piece, task.outputs)
    return FinishedShard(counts, file_sizes(task.outputs), passes)


def _finished_in_turn(
    request: FilterRequest, tasks: Sequence[ShardTask], journal: Journal, plan: Plan
) -> Iterator[FinishedShard]:
    finished = _still_finished(journal, plan, tasks) if request.resume else {}
    waiting = [task for task in tasks if task.piece.id not in finished]
    ledgers = _ledgers(request)
    for number, ledger in enumerate(ledgers):
        ledger.check(Shard(task.piece, task.outputs[number]) for task in waiting)
    with open_sieve(request, [task.piece for task in waiting]) as sieve:
        journal.begin(plan, finished)
        for ledger in ledgers:
            ledger.begin()
        _remove_earlier_results(waiting)
        for task in tasks:
            shard = finished.get(task.piece.id)
            if shard is None:
                shard = _sifted(task, sieve, ledgers)
                journal.add(task.piece.id, shard)
            elif waiting:
                sieve.recall(task.piece, shard.passes)
            yield shard


def filter_shards(request: FilterRequest, tasks: Sequence[ShardTask]) -> FilterCounts:
    """The counts include the shards that an earlier run finished."""
    if request.resume and request.label_rule and not request.classifier_file:
        raise UsageError("to resume, give the classifier as a file, so that it can be told to be the same one")
    journal = Journal(request.output)
    total = FilterCounts()
    _check_folders(request, tasks)
    with journal.locked():
        for shard in _finished_in_turn(request, tasks, journal, _plan_of(request, tasks)):
            total = total.plus(shard.counts)
        _remove_empty_subfolders(request, tasks)
    return total
