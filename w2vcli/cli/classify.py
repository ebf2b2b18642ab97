"""`w2vcli classify` and its commands."""

import click

from w2vcli.cli import options as shared
from w2vcli.cli.printing import print_path, print_rows
from w2vcli.settings.options import Options

_applying = shared.together(
    click.argument("classifier", type=shared.PATH), shared.corpora, shared.lang, shared.untagged_reading,
    shared.as_json, shared.computes(own_threads=True),
)  # fmt: skip


@click.group("classify")
def command() -> None:
    """Fit a classifier on labelled documents, and use it."""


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
    from w2vcli.tasks.classifier import fit_classifier
    from w2vcli.text.sources import list_pieces

    fit_classifier(shared.model_file(options, beside_text=True), list_pieces(corpus), output, method, options)
    print_path(output)


@command.command()
@_applying
def predict(classifier: str, corpus: tuple[str, ...], as_json: bool, options: Options) -> None:
    """Give each document its likeliest label."""
    from w2vcli.tasks.classifier import Classifier, Prediction
    from w2vcli.text.sources import list_pieces

    print_rows(Prediction._fields, Classifier.load(classifier).predict(list_pieces(corpus), options), as_json)


@command.command()
@_applying
def test(classifier: str, corpus: tuple[str, ...], as_json: bool, options: Options) -> None:
    """Accuracy, and each label's precision, recall and F1."""
    from w2vcli.tasks.classifier import Classifier
    from w2vcli.text.sources import list_pieces

    print_rows(("name", "value"), Classifier.load(classifier).test(list_pieces(corpus), options), as_json)
