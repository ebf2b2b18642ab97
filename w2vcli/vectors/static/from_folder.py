"""The encoder of a model2vec or sentence-transformers folder, which reads text by the rules of that library."""

import dataclasses
import json
import statistics

from w2vcli.formats.privacy import Privacy
from w2vcli.formats.static_folder import CONFIG, TOKENIZER, StaticFolder
from w2vcli.runtime.errors import DataError
from w2vcli.vectors.origin import Origin
from w2vcli.vectors.static.encoder import StaticEncoder
from w2vcli.vectors.static.pooling import Pooling

_MODEL2VEC_MAX_LENGTH = 512  # tokens, where its config.json does not say
_LONGEST_LIMIT = 2**48  # tokens; no text is so long, and some files write a huge number for no limit
_PADDING_SHARE = 0.01  # of a table's rows, which may be there only to round its size up


def model2vec_pooling(vocabulary: dict[str, int], max_length: int | None, normalise: bool) -> Pooling:
    """model2vec cuts a text first at the characters that `max_length` tokens of median length would have."""
    if max_length is None or max_length > _LONGEST_LIMIT:
        return Pooling(normalise=normalise)
    median_length = int(statistics.median(map(len, vocabulary)))
    return Pooling(max_characters=max_length * median_length, max_tokens=max_length, normalise=normalise)


def _pooling_of_config(folder: StaticFolder, vocabulary: dict[str, int]) -> Pooling:
    config = folder.model2vec_config()
    max_length = config.get("max_length", _MODEL2VEC_MAX_LENGTH)
    if max_length is not None and (type(max_length) is not int or max_length < 1):
        raise folder.damaged(CONFIG, "its max_length is no positive integer")
    normalise = config.get("normalize")
    if not isinstance(normalise, bool | None):
        raise folder.damaged(CONFIG, "its normalize is neither true nor false")
    return model2vec_pooling(vocabulary, max_length, bool(normalise))


def _pooling_of_modules(folder: StaticFolder, tokenizer_json: bytes) -> Pooling:
    """sentence-transformers keeps unknown tokens, and cuts a text only where the tokenizer itself does."""
    pooling = Pooling(prompt=folder.default_prompt(), drop_unknown=False, normalise=folder.has_normalize_module())
    truncation = json.loads(tokenizer_json).get("truncation")
    if truncation is None or truncation["max_length"] > _LONGEST_LIMIT:
        return pooling
    keep_end = truncation.get("direction") == "Left"
    return dataclasses.replace(pooling, max_tokens=truncation["max_length"], keep_end=keep_end)


def _check_match(folder: StaticFolder, vocabulary: dict[str, int], row_count: int, may_be_padded: bool) -> None:
    """Another model's tokenizer would give vectors that look sound, and mean nothing."""
    if not vocabulary:
        raise folder.damaged(TOKENIZER, "it has no tokens")
    id_count = max(vocabulary.values()) + 1
    most_rows = id_count * (1 + _PADDING_SHARE) if may_be_padded else id_count
    if not id_count <= row_count <= most_rows:
        raise DataError(
            f"{folder.name}: its {TOKENIZER} has {id_count:,} tokens, but there are vectors for {row_count:,}, so the "
            "files do not belong together; copy the folder again"
        )


def encoder_in(folder: StaticFolder) -> StaticEncoder:
    is_model2vec = folder.is_model2vec()
    tokenizer_json = folder.tokenizer_json()
    table = folder.table()
    if not is_model2vec:
        table = table[:, : folder.kept_dimensions()]
    origin = Origin(folder.name, "model2vec" if is_model2vec else "sentence-transformers", Privacy.of(folder.files()))
    encoder = StaticEncoder.of(tokenizer_json, table, origin=origin)
    vocabulary = encoder.static_tokenizer.library.get_vocab()
    _check_match(folder, vocabulary, len(table), may_be_padded=not is_model2vec)
    if is_model2vec:
        return dataclasses.replace(encoder, pooling=_pooling_of_config(folder, vocabulary))
    return dataclasses.replace(encoder, pooling=_pooling_of_modules(folder, tokenizer_json))
