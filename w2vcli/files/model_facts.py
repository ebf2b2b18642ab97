"""What `w2vcli info` says of a model or a supervised classifier, whichever format it came in."""

import math
from collections.abc import Mapping

from w2vcli.corpus.tokenizers import Tokenizer
from w2vcli.files.opening import AnyModel, documents_in, encoder_of
from w2vcli.formats.label_model import METHOD, LabelModel
from w2vcli.formats.quantised import Quantised
from w2vcli.search.collection import Collection
from w2vcli.training.learnt_encoder import LearntEncoder
from w2vcli.vectors.encoder import tagged
from w2vcli.vectors.inferred import InferredVectors
from w2vcli.vectors.static.encoder import StaticEncoder

Facts = dict[str, object]


def _is_printable(value: object) -> bool:
    if isinstance(value, float):
        return not math.isnan(value)
    return isinstance(value, str | int) and value != ""


def printable_facts(values: Mapping[str, object]) -> Facts:
    """Only the numbers, truth values and strings that say something."""
    return {name: value for name, value in values.items() if _is_printable(value)}


def _size_facts(model: AnyModel) -> Facts:
    encoder = encoder_of(model)
    facts: Facts = {}
    if not isinstance(model, InferredVectors):
        facts["words"] = sum(len(words) for words in encoder.words.values())
    facts["dim"] = encoder.dimension
    if "" not in encoder.words:
        facts["languages"] = " ".join(encoder.words)
        facts |= {tagged("words", language): len(words) for language, words in encoder.words.items()}
    documents = documents_in(model)
    if documents is not None:
        facts["documents"] = len(documents)
    return facts


def _record_facts(model: AnyModel) -> Facts:
    """Of a collection that stores its documents."""
    if not isinstance(model, Collection) or model.records is None:
        return {}
    index = model.indexes[model.encoder.language(None)]
    facts: Facts = {"indexed words": len(index.terms), "fields": " ".join(model.records.fields)}
    if index.forms and index.forms.stemmers:
        facts["stemmers"] = ", ".join(index.forms.stemmers.values())
    return facts


def _joining_facts(tokenizer: Tokenizer | None) -> Facts:
    """How many phrases and stop words it has."""
    if tokenizer is None or tokenizer.joining is None:
        return {}
    return {name: len(listed) for name, listed in vars(tokenizer.joining).items() if listed}


def _settings_facts(model: AnyModel) -> Facts:
    """The settings of its training, with the `limit` that cut it, or `infers` if it has a model of other documents."""
    encoder = encoder_of(model)
    if encoder.is_cut and not isinstance(model, Collection):
        return {}  # only plain vectors are left
    facts: Facts = dict(encoder.settings)
    has_training_documents = isinstance(model, Collection) and not model.has_text
    if encoder.is_cut:
        facts["limit"] = max(len(words) for words in encoder.words.values())
    elif isinstance(encoder, LearntEncoder) and not has_training_documents:
        facts["infers"] = True
    return dict(sorted(facts.items()))


def _static_facts(model: AnyModel, encoder: StaticEncoder) -> Facts:
    facts: Facts = {
        "model": encoder.kind,
        "words": len(encoder.whole_words.keys),
        "token rows": len(encoder.table),
        "dim": encoder.dimension,
    }
    if isinstance(model, Collection):
        facts["documents"] = len(model.documents)
    facts |= _record_facts(model)
    if encoder.table.is_packed:
        facts["dtype"] = encoder.table.dtype
    facts["max tokens"] = encoder.pooling.max_tokens
    facts["normalized"] = encoder.pooling.normalise
    settings = {name: value for name, value in sorted(encoder.settings.items()) if name not in facts}
    return printable_facts(facts | settings)


def model_facts(model: AnyModel) -> Facts:
    encoder = encoder_of(model)
    if isinstance(encoder, StaticEncoder):
        return _static_facts(model, encoder)
    words = encoder.words[encoder.language(None)]
    settings = _settings_facts(model)
    facts: Facts = {"model": settings.get("model")}
    facts |= _size_facts(model)
    facts |= _record_facts(model)
    if words.ngrams:
        facts["subwords"] = f"{words.ngrams.shortest}-{words.ngrams.longest}"
        facts["ngrams"] = words.ngram_count
    facts |= _joining_facts(encoder.tokenizer)
    if words.store.is_packed:
        facts["dtype"] = words.store.dtype
    if encoder.tokenizer:
        facts["tokenizer"] = encoder.tokenizer.name
    return printable_facts(facts | settings)


def supervised_facts(model: LabelModel) -> Facts:
    arguments = model.arguments
    facts: Facts = {
        "method": METHOD,
        "labels": model.labels.size,
        "words": model.words.size,
        "ngrams": len(model.used),
        "quantised": isinstance(model.input, Quantised),
        "tokenizer": model.tokenizer_name,
        "dim": arguments.dim,
        "loss": arguments.loss,
        "word_ngrams": arguments.word_ngrams,
        "buckets": arguments.buckets,
        "epochs": arguments.epochs,
        "subwords": f"{arguments.shortest}-{arguments.longest}" if arguments.longest else "",
    }
    return printable_facts(facts | model.settings)
