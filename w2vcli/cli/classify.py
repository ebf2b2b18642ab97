"""`w2vcli classify` and its commands."""

import os
from typing import TYPE_CHECKING

import click

from w2vcli.api.options import Options
from w2vcli.cli import options as shared
from w2vcli.cli.audit import audit
from w2vcli.cli.commands import Group
from w2vcli.cli.printing import emit, print_header, print_path, print_rows
from w2vcli.runtime.errors import UsageError

if TYPE_CHECKING:
    from w2vcli.classify.classifier import Predictions

_COLUMNS = ("id", "label", "probability")
Row = tuple[str, str | None, float | None]

_applying = shared.together(
    click.argument("classifier", type=shared.PATH),
    shared.corpora,
    click.option("-k", type=shared.POSITIVE, metavar="N", help="The most labels for a document.  [default: 1]"),
    click.option("--threshold", type=float, metavar="P", help="Give only labels of at least this probability."),
    shared.lang,
    shared.untagged_reading,
    shared.as_json,
    shared.computes(own_threads=True),
)


@click.group("classify", cls=Group)
def command() -> None:
    """Fit a classifier on labelled documents, and use it.

    A CLASSIFIER comes from `classify fit`, from `train --model supervised`, or from fastText.
    """


@command.command()
@shared.model
@shared.corpora
@shared.output("Where to write the classifier. It works without the model.")
@click.option(
    "--method",
    type=click.Choice(["linear", "lstm"]),
    default="linear",
    help="Logistic regression on document vectors (default), or an LSTM on word vectors.",
)
@click.option(
    "--epochs",
    type=shared.POSITIVE,
    metavar="N",
    help="lstm: passes over the documents.  [default: 5, or more for few]",
)
@shared.ruled("seed")
@shared.lang
@shared.untagged_reading
@shared.computes(own_threads=True)
def fit(corpus: tuple[str, ...], output: str, method: str, options: Options) -> None:
    """Learn the labels of a corpus of records."""
    from w2vcli.classify.fitting import fit_classifier

    fit_classifier(
        shared.given_model(options, beside_text=True),
        shared.corpus_files(corpus, options),
        options.reading(),
        options.compute(),
        output=output,
        method=method,
        language=options.text("lang"),
        seed=options.get("seed", 1),
        epochs=options.number("epochs"),
    )
    print_path(output)


def _rows(predictions: "Predictions", labels: list[str]) -> list[Row]:
    """A row for each label, and one without a label for a document that gets none."""
    rows: list[Row] = []
    for id, pairs in zip(predictions.records.names(), predictions.named(labels)):
        if not pairs:
            rows.append((id, None, None))
        for label, probability in pairs:
            rows.append((id, label, probability))
    return rows


def _print_predictions(predictions: "Predictions", labels: list[str], as_json: bool) -> None:
    from w2vcli.classify.prediction_table import explained_rows, tab_separated

    if predictions.because is not None:
        print_rows((*_COLUMNS, "because"), explained_rows(predictions, labels, as_json), as_json)
    elif as_json:
        print_rows(_COLUMNS, _rows(predictions, labels), as_json)
    elif os.isatty(1):
        rows = [(id, label or "", probability) for id, label, probability in _rows(predictions, labels)]
        print_rows(_COLUMNS, rows, as_json)
    else:
        print_header(_COLUMNS)
        emit(tab_separated(predictions, labels))


@command.command()
@shared.output(
    "Write the records, with the fields predicted and probability added: .jsonl, .csv, .tsv, .parquet, .arrow or "
    ".xlsx by name, or - for stdout in the corpus's format.",
    required=False,
)
@shared.ruled("explain")
@shared.cluster
@_applying
def predict(classifier: str, corpus: tuple[str, ...], output: str | None, as_json: bool, options: Options) -> None:
    """Give each document its likeliest labels: a row for each, or with -o beside its record."""
    from w2vcli.api.classifier import label_query
    from w2vcli.classify.classifier import TextClassifier

    if output is not None and (as_json or click.get_current_context().meta.get("header")):
        raise UsageError("the name of -o gives the format, so it has no use for --json or --header; leave that out")
    loaded = TextClassifier.load(classifier)
    source = shared.corpus_files(corpus, options)
    query = label_query(options)
    if output is None:
        for predictions in loaded.predict(source, options.reading(), options.compute(), query):
            _print_predictions(predictions, loaded.labels, as_json)
        return
    from w2vcli.classify.predicted_records import write_predictions

    write_predictions(
        loaded,
        source,
        options.reading(),
        options.compute(),
        query,
        output=output,
        given_paths=corpus,
        protected=[classifier],
    )
    print_path(output)


@command.command()
@shared.file_option(
    "--confusion", "Write how often each label was taken for each other: tab-separated, or .csv by name."
)
@click.option("--by-label", is_flag=True, help="A row for each label, with its support, and last their macro average.")
@_applying
def test(classifier: str, corpus: tuple[str, ...], by_label: bool, as_json: bool, options: Options) -> None:
    """Accuracy, each label's precision, recall and F1, macro F1, and precision and recall at k."""
    from w2vcli.api.classifier import label_query
    from w2vcli.classify.classifier import TextClassifier
    from w2vcli.classify.evaluation import LabelRow
    from w2vcli.classify.testing import tally_on

    query = label_query(options)
    tally = tally_on(
        TextClassifier.load(classifier),
        shared.corpus_files(corpus, options),
        options.reading(),
        options.compute(),
        query,
        confusion=options.text("confusion"),
        protected=[classifier],
    )
    if by_label:
        print_rows(LabelRow._fields, tally.rows_by_label(), as_json)
    else:
        print_rows(("name", "value"), tally.rows(query.k), as_json)


command.add_command(audit)
