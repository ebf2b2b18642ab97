"""`w2vcli classify` and its commands."""

import os

import click

from w2vcli.api.options import Options
from w2vcli.cli import options as shared
from w2vcli.cli.printing import emit, print_header, print_path, print_rows
from w2vcli.formats.tables import plain, tsv_field

_applying = shared.together(
    click.argument("classifier", type=shared.PATH), shared.corpora,
    click.option("-k", type=shared.POSITIVE, metavar="N", help="The most labels for a document.  [default: 1]"),
    click.option("--threshold", type=float, metavar="P", help="Give only labels of at least this probability."),
    shared.lang, shared.untagged_reading,
    shared.as_json, shared.computes(own_threads=True),
)  # fmt: skip


@click.group("classify")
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
    from w2vcli.classify.fitted import fit_classifier
    from w2vcli.corpus.sources import list_pieces

    fit_classifier(shared.model_file(options, beside_text=True), list_pieces(corpus), output, method, options)
    print_path(output)


@command.command()
@shared.cluster
@_applying
def predict(classifier: str, corpus: tuple[str, ...], as_json: bool, options: Options) -> None:
    """Give each document its likeliest labels, a row for each."""
    from w2vcli.classify.predictions import Prediction, predictions
    from w2vcli.classify.supervised.classifier import open_classifier
    from w2vcli.corpus.sources import list_pieces

    for rows in predictions(open_classifier(classifier), list_pieces(corpus), options):
        if as_json or os.isatty(1):
            print_rows(
                Prediction._fields,
                rows if as_json else [(id, label or "", chance) for id, label, chance in rows],
                as_json,
            )
        else:
            print_header(Prediction._fields)
            emit("".join(f"{tsv_field(id)}\t{tsv_field(label or '')}\t{plain(chance)}\n" for id, label, chance in rows))


@command.command()
@shared.file_option(
    "--confusion", "Write how often each label was taken for each other: tab-separated, or .csv by name."
)
@_applying
def test(corpus: tuple[str, ...], as_json: bool, options: Options) -> None:
    """Accuracy, each label's precision, recall and F1, and precision and recall at k."""
    from w2vcli.classify.predictions import report_card
    from w2vcli.classify.supervised.classifier import open_classifier
    from w2vcli.corpus.sources import list_pieces

    print_rows(
        ("name", "value"),
        report_card(open_classifier(options.get("classifier", "")), list_pieces(corpus), options),
        as_json,
    )
