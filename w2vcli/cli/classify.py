"""`w2vcli classify` and its commands."""

from typing import TYPE_CHECKING, Any

import click

from w2vcli.cli import options as shared
from w2vcli.cli.printing import print_path, print_rows
from w2vcli.errors import UsageError, import_extra
from w2vcli.settings import Reading

if TYPE_CHECKING:
    from w2vcli.text.corpus import Corpus

_applying = shared.together(
    click.argument("classifier", type=shared.PATH), shared.corpora, shared.lang, shared.untagged_reading,
    shared.as_json, shared.computes(),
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
@shared.computes()
def fit(
    corpus: tuple[str, ...],
    output: str,
    method: str,
    epochs: int | None,
    seed: int | None,
    lang: str | None,
    **options: Any,
) -> None:
    """Learn the labels of a corpus of records."""
    from w2vcli.formats.atomic import check_outputs
    from w2vcli.formats.vector_files import vector_format
    from w2vcli.models.inference import read_for
    from w2vcli.pipeline.options import resources_for
    from w2vcli.tasks.classifier import Classifier
    from w2vcli.tasks.linear import Texts
    from w2vcli.text.sources import list_pieces

    if epochs and method == "linear":
        raise UsageError("--method linear has no use for --epochs; leave it out")
    import_extra(*(("torch", "lstm") if method == "lstm" else ("sklearn", "analysis")))
    reading, pieces = Reading.take(options), list_pieces(corpus)
    vector_format(output, "w2v")
    check_outputs([output], [options["model"], *(piece.path for piece in pieces)])
    embedding, resources = shared.open_model(options, reading.for_side_file()), resources_for(options, output)
    language = embedding.language(lang)
    texts = Texts(embedding, language, read_for(embedding, language, pieces, reading, resources), resources)
    embedding.tokenizer = texts.corpus.tokenizer
    Classifier.fit(texts, method, 1 if seed is None else seed, epochs).save(output)
    print_path(output)


def _apply(
    path: str, paths: tuple[str, ...], options: dict[str, Any], labelled: bool
) -> "tuple[Corpus, list[str], list[float]]":
    from w2vcli.models.inference import read_for
    from w2vcli.pipeline.options import resources_for
    from w2vcli.tasks.classifier import Classifier, labels_of
    from w2vcli.text.sources import list_pieces

    classifier, resources = Classifier.load(path), resources_for(options, None)
    language = classifier.embedding.language(options["lang"])
    corpus = read_for(classifier.embedding, language, list_pieces(paths), Reading.take(options), resources)
    if labelled:
        labels_of(corpus)
    return corpus, *classifier.predict(corpus, language, resources)


@command.command()
@_applying
def predict(classifier: str, corpus: tuple[str, ...], as_json: bool, **options: Any) -> None:
    """Give each document its likeliest label."""
    text, labels, probabilities = _apply(classifier, corpus, options, labelled=False)
    print_rows(("id", "label", "probability"), zip(text.catalog.names(), labels, probabilities), as_json)


@command.command()
@_applying
def test(classifier: str, corpus: tuple[str, ...], as_json: bool, **options: Any) -> None:
    """Accuracy, and each label's precision, recall and F1."""
    from w2vcli.tasks.classifier import labels_of, report_card

    text, labels, _ = _apply(classifier, corpus, options, labelled=True)
    print_rows(("name", "value"), report_card(labels_of(text), labels), as_json)
