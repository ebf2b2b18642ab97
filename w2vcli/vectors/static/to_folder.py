"""Writing an encoder as a model2vec folder, which sentence-transformers loads too."""

import copy
import dataclasses
import json
import re

import numpy as np
import safetensors.numpy

from w2vcli.corpus.tokenizers import SEPARATORS, WHITESPACE
from w2vcli.formats.atomic import keep_private, write_folder
from w2vcli.formats.model_output import check_replaceable
from w2vcli.formats.static_folder import CONFIG, MODEL2VEC_TABLE, MODULES, TENSORS, TOKENIZER
from w2vcli.runtime import report
from w2vcli.runtime.arrays import Array
from w2vcli.runtime.errors import DataError, import_extra
from w2vcli.vectors.encoder import Encoder
from w2vcli.vectors.mean_encoder import MeanEncoder, frequency_weights
from w2vcli.vectors.static.encoder import StaticEncoder
from w2vcli.vectors.static.from_folder import model2vec_pooling
from w2vcli.vectors.static.pooling import Pooling

_UNKNOWN = "[unknown word]"  # it has a space, so it is no text's token
_SEPARATOR = re.compile(f"[{SEPARATORS}]")
_MODULE_PACKAGE = "sentence_transformers.models"  # the name that its old and new releases all load


def _obstacle(encoder: Encoder, language: str) -> str | None:
    """What keeps a model of words from being a tokenizer.json and a mean of rows."""
    if not isinstance(encoder, MeanEncoder) or "whitening" in encoder.weights:
        return "a text's vector is not the mean of its words'"
    if encoder.composes(language):
        return "it gives unseen words vectors through subwords"
    if encoder.tokenizer not in (None, WHITESPACE):
        return "it does more to a text than to cut it at white space"
    return None


def _static_form(encoder: Encoder, language: str) -> StaticEncoder:
    """A model of words as a static model that gives texts the same vectors."""
    if obstacle := _obstacle(encoder, language):
        raise DataError(
            f"{encoder.name}: a model2vec folder would give texts other vectors than this model does, since "
            f"{obstacle}. For a plain mean over words between white space, convert it to a .vec file, and then that"
        )
    tokenizers = import_extra("tokenizers", "pretrained")
    words = encoder.words[language]
    rows = {word: row for row, word in enumerate(words.keys) if not _SEPARATOR.search(word)}  # no text has the others
    ids = {word: token_id for token_id, word in enumerate([_UNKNOWN, *rows])}
    tokenizer = tokenizers.Tokenizer(tokenizers.models.WordLevel(ids, unk_token=_UNKNOWN))
    separators = "".join(f"\\x{ord(character):02x}" for character in SEPARATORS)
    tokenizer.pre_tokenizer = tokenizers.pre_tokenizers.Split(tokenizers.Regex(f"[{separators}]+"), "removed")
    weighted = words.store.finite_matrix() * frequency_weights(words)[:, None]
    table = np.vstack([np.zeros(encoder.dimension, np.float32), weighted[list(rows.values())]])
    return StaticEncoder.of(tokenizer.to_str(), table, Pooling(normalise=False), encoder.origin)


def _table(encoder: StaticEncoder, id_count: int) -> Array:
    """sentence-transformers keeps unknown tokens. With a row of zeros, they change no vector's direction."""
    table = encoder.table.finite_matrix()[:id_count].copy()
    unknown_id = encoder.static_tokenizer.unknown_id
    if encoder.pooling.drop_unknown and unknown_id is not None:
        table[unknown_id] = 0
    return table


def _modules(normalise: bool) -> list[dict[str, object]]:
    modules = [{"idx": 0, "name": "0", "path": ".", "type": f"{_MODULE_PACKAGE}.StaticEmbedding"}]
    if normalise:
        modules.append({"idx": 1, "name": "1", "path": "1_Normalize", "type": f"{_MODULE_PACKAGE}.Normalize"})
    return modules


def _report_other_rules(path: str, encoder: StaticEncoder, table: Array, written: Pooling) -> None:
    """A model that sentence-transformers wrote may have rules for which model2vec has no setting."""
    pooling = encoder.pooling
    unknown_id = encoder.static_tokenizer.unknown_id
    if unknown_id is not None and table[unknown_id].any():
        report.warn(f"{path}: model2vec drops unknown tokens, so a text that has one gets another vector there")
    if dataclasses.replace(pooling, drop_unknown=True) != written:
        report.warn(f"{path}: model2vec cuts a long text by its own rule, so such a text gets another vector there")


def save_model2vec(path: str, model: Encoder, language: str) -> None:
    """The folder is as private as the model's sources."""
    model.origin.verify()
    encoder = model if isinstance(model, StaticEncoder) else _static_form(model, language)
    pooling = encoder.pooling
    if pooling.prompt:
        raise DataError(f"{encoder.name}: puts a prompt before each text, which model2vec cannot; write a .w2v file")
    tokenizer = copy.deepcopy(encoder.static_tokenizer.library)
    vocabulary = tokenizer.get_vocab()
    if pooling.max_tokens is not None:
        tokenizer.enable_truncation(pooling.max_tokens, direction="left" if pooling.keep_end else "right")
    table = _table(encoder, max(vocabulary.values()) + 1)
    tensors = {MODEL2VEC_TABLE: table}
    if len(vocabulary) < len(table):  # model2vec takes ids with gaps only through a mapping
        tensors["mapping"] = np.arange(len(table))
    config = {
        "model_type": "model2vec",
        "architectures": ["StaticModel"],
        "hidden_dim": encoder.dimension,
        "embedding_dtype": "float32",
        "normalize": pooling.normalise,
        "max_length": pooling.max_tokens,
    }
    contents = {
        CONFIG: json.dumps(config, indent=2).encode(),
        MODULES: json.dumps(_modules(pooling.normalise), indent=2).encode(),
        TOKENIZER: tokenizer.to_str().encode(),
        TENSORS: safetensors.numpy.save(tensors),
    }
    check_replaceable(path)  # once more, since a long job may lie behind the first check
    keep_private([path], encoder.origin.privacy)
    write_folder(path, contents)
    _report_other_rules(path, encoder, table, model2vec_pooling(vocabulary, pooling.max_tokens, pooling.normalise))
