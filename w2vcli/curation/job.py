"""The job of `w2vcli filter`."""

import dataclasses

from w2vcli.corpus.records.output import check_record_outputs
from w2vcli.corpus.remembered import with_fields
from w2vcli.curation.counts import FilterCounts
from w2vcli.curation.folders import filter_shards, shard_tasks
from w2vcli.curation.request import FilterRequest
from w2vcli.curation.sieve import open_sieve
from w2vcli.runtime import report
from w2vcli.runtime.errors import UsageError


def _as_the_classifier_reads(request: FilterRequest) -> FilterRequest:
    rule = request.label_rule
    if not rule:
        return request
    scorer = rule.classifier.scorer
    source, reading = with_fields(request.source, request.reading, scorer.fields, with_labels=False)
    reading = scorer.reading_for(source, dataclasses.replace(reading, labelled=True), rule.query, with_labels=True)
    return dataclasses.replace(request, source=source, reading=reading)


def _filter_to_files(request: FilterRequest) -> FilterCounts:
    if request.resume:
        raise UsageError("--resume skips finished shards, so the corpus and -o must be folders")
    check_record_outputs(request.outputs, request.source, request.other_inputs)
    with open_sieve(request, request.source) as sieve:
        counts, _ = sieve.sift(request.source, request.outputs)
    return counts


def _summary(counts: FilterCounts, request: FilterRequest) -> str:
    parts = [f"kept {counts.kept:,} of {report.counted(counts.records, 'record')}"]
    if request.label_rule:
        parts.append(f"{counts.other_label:,} rejected by label")
    if request.min_score is not None:
        parts.append(report.counted(counts.duplicates, "duplicate"))
    return "; ".join(parts)


def filter_records(request: FilterRequest) -> FilterCounts:
    request = _as_the_classifier_reads(request)
    tasks = shard_tasks(request)
    counts = _filter_to_files(request) if tasks is None else filter_shards(request, tasks)
    report.notice(_summary(counts, request))
    return counts
