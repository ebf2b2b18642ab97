"""`classify predict -o`: the records as they were, with their predictions beside them."""

from collections.abc import Iterable, Sequence
from types import GenericAlias
from typing import Any

import numpy as np

from w2vcli.classify.classifier import Predictions, TextClassifier
from w2vcli.classify.explanation import WordShare, as_objects, as_phrase
from w2vcli.classify.ranking import NO_LABEL
from w2vcli.classify.scorer import LabelQuery
from w2vcli.corpus.loading import encoded_file
from w2vcli.corpus.reading import Reading
from w2vcli.corpus.records.ledger import Ledger
from w2vcli.corpus.records.output import check_record_outputs, open_output
from w2vcli.corpus.records.shards import is_folder_output, shard_outputs
from w2vcli.corpus.remembered import with_fields
from w2vcli.corpus.sources import Source, paths_of, source_name
from w2vcli.formats.atomic import check_outputs
from w2vcli.runtime.errors import UsageError
from w2vcli.runtime.resources import Compute

_DECIMALS = 6  # of a probability, as it is printed


def _added_types(query: LabelQuery) -> dict[str, Any]:
    types: dict[str, Any] = {"predicted": str, "probability": float}
    if query.explain:
        types["because"] = list[WordShare]
    if query.k == 1:
        return types
    return {name: GenericAlias(list, field_type) for name, field_type in types.items()}


def _first_or_all(values: list[Any], k: int) -> Any:
    if not values:
        return None
    return values[0] if k == 1 else values


def _added_values(predictions: Predictions, labels: list[str], k: int, is_nested: bool) -> dict[str, list[Any]]:
    """None for a document that gets no label."""
    is_given = predictions.labels != NO_LABEL
    columns = {
        "predicted": np.array([*labels, None], object)[predictions.labels],  # NO_LABEL indexes the last
        "probability": predictions.probabilities.astype(np.float64).round(_DECIMALS),
    }
    added = {}
    for name, table in columns.items():
        if k == 1:
            added[name] = np.where(is_given, table.astype(object), np.array(None))[:, 0].tolist()
        else:
            added[name] = [row[given].tolist() or None for row, given in zip(table, is_given)]
    if predictions.because is not None:
        shown = as_objects if is_nested else as_phrase
        added["because"] = [_first_or_all(list(map(shown, reasons)), k) for reasons in predictions.because]
    return added


def write_predictions(
    classifier: TextClassifier,
    source: Source,
    reading: Reading,
    compute: Compute,
    query: LabelQuery,
    *,
    output: str,
    given_paths: Sequence[str],
    protected: Iterable[str] = (),
) -> None:
    """`given_paths` are the corpus as it was typed: for a folder, `output` may be a folder too."""
    if encoded_file(source):
        raise UsageError(f"{source_name(source)}: an encoded corpus has no records to write; give the original files")
    inputs = [*protected, *classifier.inputs()]

    def write(part: Source, path: str) -> None:
        part, part_reading = with_fields(part, reading, classifier.scorer.fields, with_labels=False)
        with open_output(path, part, part_reading, _added_types(query)) as records:
            for predictions in classifier.predict_as_read(part, part_reading, compute, query, verbatim=True):
                rows = predictions.records.verbatim
                records.write(rows, _added_values(predictions, classifier.labels, query.k, records.is_nested(rows)))

    if reading.input_format == "files" and is_folder_output(given_paths, source, output):
        raise UsageError(
            f"{output}: a document that is a whole file has no place for its label; "
            "give the name of one file, ending in .jsonl or .csv"
        )
    shards = shard_outputs(given_paths, source, output)
    if shards is None:
        check_record_outputs([output], source, inputs)
        write(source, output)
        return
    ledger = Ledger(output, "classify predict")
    check_record_outputs([shard.output for shard in shards], source, inputs)
    check_outputs([ledger.path], [*paths_of(source), *inputs])
    ledger.check(shards)
    ledger.begin()
    for shard in shards:
        with ledger.writing(shard):
            write([shard.piece], shard.output)
