"""gensim's saved `Phrases` and `FrozenPhrases`. Before gensim 4 their tokens were bytes."""

from typing import Any, NamedTuple

import numpy as np

from w2vcli.formats.gensim_objects import SavedObject, explained_damage
from w2vcli.formats.pickled_values import NotPlain, text_of
from w2vcli.formats.pickles import Record
from w2vcli.runtime.errors import DataError, shown

_NUMBERS = {"min_count": 5, "threshold": 10.0}
_COUNTING_NUMBERS = {"max_vocab_size": 40_000_000, "corpus_word_count": 0, "min_reduce": 1}


class GensimPhrases(NamedTuple):
    is_frozen: bool
    table: dict[str, Any]  # each token's count, or if it is frozen each phrase's score
    attributes: dict[str, Any]
    scoring: str  # "default", "npmi", or a function's name with its module's


def _number(value: Any) -> int | float:
    if isinstance(value, np.generic):
        value = value.item()
    if not isinstance(value, (int, float)):
        raise NotPlain("a count or a score is no number")
    return value


def _table(saved: SavedObject, entries: object, delimiter: str) -> dict[str, Any]:
    """An old frozen model has tuples of words as its keys, and an older one a count before each score."""
    if not isinstance(entries, dict):
        raise NotPlain("its phrases are missing")
    table = {}
    for key, value in entries.items():
        words = key if isinstance(key, tuple) else (key,)
        phrase = saved.plain(delimiter).join(map(text_of, words))
        table[phrase] = _number(value[-1] if isinstance(value, tuple) and value else value)
    return table


def _scoring(saved: SavedObject) -> str:
    scoring = saved.state.get("scoring", "default")
    return scoring.name if isinstance(scoring, Record) else text_of(scoring)


def phrases_in(saved: SavedObject) -> GensimPhrases:
    is_frozen = saved.has("phrasegrams")
    if not saved.has("threshold") or not (is_frozen or saved.has("vocab")):
        raise DataError(f"{saved.path}: is a pickle of {shown(saved.class_name)}, which holds no phrases")
    with explained_damage(saved.path):
        numbers = _NUMBERS if is_frozen else _NUMBERS | _COUNTING_NUMBERS
        attributes = saved.other_attributes({"vocab", "phrasegrams", "scoring", "common_terms"})
        attributes |= {name: _number(attributes.get(name, default)) for name, default in numbers.items()}
        connectors = saved.get("connector_words", "common_terms") or ()
        if not isinstance(connectors, (set, frozenset, list, tuple)):
            raise NotPlain("its connector words are no set")
        attributes["connector_words"] = frozenset(map(text_of, connectors))
        attributes["delimiter"] = text_of(attributes.get("delimiter", "_"))
        table = _table(saved, saved.get("phrasegrams", "vocab"), attributes["delimiter"])
        return GensimPhrases(is_frozen, table, attributes, _scoring(saved))
