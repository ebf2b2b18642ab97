"""The whole job of `w2vcli classify fit`: read the labelled documents, fit a method, and calibrate it."""

import dataclasses
import functools

import numpy as np

from w2vcli.classify.calibration import content_hashes, folds_of, score_factor
from w2vcli.classify.classifier import TextClassifier
from w2vcli.classify.fitted.methods import METHODS, FittingMethod
from w2vcli.classify.fitted.scorer import FittedScorer, known_shares
from w2vcli.classify.known_scripts import KnownScripts
from w2vcli.classify.label_classes import CorpusClasses
from w2vcli.classify.labels import LabelIds, count_labels, missing_label, report_labels, unlabelled_documents
from w2vcli.corpus.catalog import Catalog
from w2vcli.corpus.corpus import END, Corpus
from w2vcli.corpus.reading import Reading
from w2vcli.corpus.records import listed
from w2vcli.corpus.sources import Source, paths_of
from w2vcli.formats.atomic import check_outputs
from w2vcli.formats.privacy import Privacy
from w2vcli.formats.vector_files import format_by_name, vector_format
from w2vcli.runtime import report
from w2vcli.runtime.arrays import Array
from w2vcli.runtime.errors import DataError, UsageError, import_extra
from w2vcli.runtime.resources import Compute
from w2vcli.vectors.loading import EncoderSource
from w2vcli.vectors.static.encoder import StaticEncoder
from w2vcli.vectors.static.token_lists import TokenLists
from w2vcli.vectors.texts import Texts

_FOLDS = 5  # parts of the documents, which calibration holds out in turn
_TOKENS_AT_ONCE = 1 << 20


def fit_classifier(
    model: EncoderSource,
    source: Source,
    reading: Reading,
    compute: Compute,
    *,
    output: str | None = None,
    method: str = "linear",
    language: str | None = None,
    seed: int = 1,
    epochs: int | None = None,
) -> TextClassifier:
    """With `output`, the classifier is also saved."""
    _check_request(method, epochs, output)
    check_outputs([output], [*model.inputs(), *paths_of(source)])
    encoder = model.encoder()
    labelled_reading = dataclasses.replace(reading, labelled=True)
    texts = Texts.read(encoder, source, labelled_reading, compute.resources(output), encoder.language(language))
    classes = CorpusClasses(texts.corpus.catalog, reading)
    classes.report()
    labels, targets = _labels_and_targets(classes.catalog, texts.corpus.name)
    usual_share = _usual_share(texts)
    parameters = _calibrated_fit(METHODS[method], texts, targets, seed, epochs)

    origin = encoder.origin.also_from(Privacy.of(paths_of(source)))
    scorer = FittedScorer(
        encoder=dataclasses.replace(encoder.for_inference(), tokenizer=texts.corpus.tokenizer, origin=origin),
        method=method,
        parameters=parameters,
        labels=labels,
        fields=classes.stored_fields(),
        usual_share=usual_share,
    )
    classifier = TextClassifier(scorer)
    if output:
        classifier.save(output)
    return classifier


def _check_request(method: str, epochs: int | None, output: str | None) -> None:
    if method not in METHODS:
        raise UsageError(f"method must be {' or '.join(METHODS)}, not {method!r}")
    if epochs is not None and not METHODS[method].HAS_EPOCHS:
        raise UsageError(f"--method {method} has no use for --epochs; leave it out")
    import_extra(*METHODS[method].LIBRARY)
    if output:
        vector_format(output, format_by_name(output, {}))  # refuses a name that promises another format


def _labels_and_targets(catalog: Catalog, corpus_name: str) -> tuple[list[str], Array]:
    """The labels in alphabetical order, and each document's place among them. A document needs exactly one."""
    unlabelled = unlabelled_documents(catalog)
    if len(unlabelled):
        place = catalog.place(int(unlabelled[0]))
        if len(unlabelled) == catalog.count:
            raise missing_label(place)
        raise DataError(
            f"{place}: has no label, and here each document needs one; leave out those that have none, or use "
            "`w2vcli train --model supervised`, which can learn from them too"
        )
    counted = count_labels(catalog, corpus_name)
    report_labels(counted)
    labels = sorted(counted.words)
    label_ids = LabelIds.of(catalog, [label.encode() for label in labels])
    with_several = np.flatnonzero(label_ids.counts() > 1)
    if len(with_several):
        names = [labels[label] for label in label_ids.take(with_several[:1]).ids]
        raise DataError(
            f"{catalog.place(int(with_several[0]))}: its label is a list of {len(names)} ({listed(names)}), and here a "
            "document takes one label; keep one, or use `w2vcli train --model supervised`"
        )
    return labels, label_ids.ids.astype(np.int64)


def _shares_in_known_scripts(encoder: StaticEncoder, corpus: Corpus) -> Array:
    """Of each document's letters. The corpus has kept only the tokens, so the text is spelt from those."""
    scripts = KnownScripts(encoder.whole_words.keys)
    batches = map(TokenLists.of_stream, corpus.whole_documents(_TOKENS_AT_ONCE))
    return np.concatenate([scripts.shares(encoder.static_tokenizer.spelt(tokens)) for tokens in batches])


def _usual_share(texts: Texts) -> float:
    """The mean share of a document's tokens that the model knows. A model that knows none is refused."""
    shares = known_shares(texts)
    if isinstance(texts.encoder, StaticEncoder):
        shares *= _shares_in_known_scripts(texts.encoder, texts.corpus)
    unknown = np.flatnonzero(shares == 0)
    if len(unknown) == len(shares):
        raise DataError(
            f"{texts.corpus.name}: {texts.encoder.name} knows none of its words; check --text-field and --lang, or use "
            "`w2vcli train --model supervised`"
        )
    if len(unknown):
        place = texts.corpus.catalog.place(int(unknown[0]))
        report.notice(f"{report.counted(len(unknown), 'document')} had no known word, such as {place}")
    return float(shares.mean())


def _folds(corpus: Corpus, targets: Array, seed: int) -> Array:
    """Each document's fold. Copies share one, and each label is spread evenly over them all."""
    hashes = []
    for tokens in corpus.whole_documents(_TOKENS_AT_ONCE):
        is_known = tokens >= 0
        ends = np.append(0, np.cumsum(is_known)[tokens == END])
        hashes.append(content_hashes(tokens[is_known], ends, seed))
    return folds_of(np.concatenate(hashes), targets, _FOLDS)


def _calibrated_fit(
    method: FittingMethod, texts: Texts, targets: Array, seed: int, epochs: int | None
) -> dict[str, Array]:
    """Fit all documents. Then fit again without one fold after another, and scale the scores by what those show."""
    label_count = int(targets.max()) + 1
    inputs = method.inputs(texts)
    fit = functools.partial(method.fit, texts, label_count=label_count, seed=seed, epochs=epochs)
    parameters = fit(inputs, targets)

    report.notice("calibrating the probabilities")
    folds = _folds(texts.corpus, targets, seed)
    scores = np.zeros((0, label_count))
    truths = np.zeros(0, np.int64)
    for fold in range(_FOLDS):
        is_held_out = (folds == fold) & np.isin(targets, targets[folds != fold])  # each label keeps an example
        if is_held_out.any() and len(truths) < method.ENOUGH_HELD_OUT:
            with report.speaking(False):
                fold_parameters = fit(inputs[~is_held_out], targets[~is_held_out])
            scores = np.concatenate([scores, method.scores(texts, inputs[is_held_out], fold_parameters)])
            truths = np.concatenate([truths, targets[is_held_out]])
    factor = score_factor(scores, truths)
    return parameters | {name: parameters[name] * factor for name in method.SCALED}
