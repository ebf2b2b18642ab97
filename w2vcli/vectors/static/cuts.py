"""Where a text can be cut without changing its tokens, so that each distinct piece need be tokenised only once.

A tokenizer finds its added tokens, normalises the text between them, splits that with its pre-tokenizer, and gives each
part to its model alone. So a cut changes nothing if no added token spans it, no normaliser looks across it, and the
first pre-tokenizer splits there. That holds before a single space between two solid characters, for the steps that are
named here. The space goes with the piece that it precedes. A tokenizer with any other step gets whole texts.
`phrases.py` undoes the cuts that an added token may span.
"""

import functools
import json
import string
import unicodedata
from typing import Any

import numpy as np

from w2vcli.kernels.static import MAY_FOLLOW_CUT, MAY_PRECEDE_CUT, STANDS_ALONE
from w2vcli.runtime.arrays import Array
from w2vcli.vectors.static.phrases import added_texts, can_rejoin

Step = dict[str, Any]  # a normaliser or a pre-tokenizer, as tokenizer.json has it

_CHARACTERS = 1 << 16  # beside any later one, no cut is made
_DROP_SPACES = {"BertPreTokenizer", "Whitespace", "WhitespaceSplit"}
_KEEP_SOLID = {"Lowercase", "NFC", "NFD", "NFKC", "NFKD", "Nmt", "Precompiled"}  # they neither drop nor blank those
_LOCAL = _KEEP_SOLID | {"BertNormalizer", "StripAccents", "Strip"}
_RUNS_OF_SPACES = [{"Regex": " {2,}"}, {"Regex": r"\s+"}]
_LONE_MARKS = set(string.punctuation) - {"_"}  # to an added token that must be a whole word, `_` is a letter


def steps_of(component: Any) -> list[Step]:
    """A normaliser or a pre-tokenizer of the library, or None, as a flat list."""
    return [] if component is None else _flattened(json.loads(component.__getstate__()))


def _flattened(step: Step) -> list[Step]:
    if step["type"] != "Sequence":
        return [step]
    inner = step["normalizers"] if "normalizers" in step else step["pretokenizers"]
    return [flat for part in inner for flat in _flattened(part)]


def _only_joins_spaces(step: Step) -> bool:
    return step["type"] == "Replace" and step["pattern"] in _RUNS_OF_SPACES and step["content"] == " "


def _only_strips_end(step: Step) -> bool:
    return step["type"] == "Strip" and not step["strip_left"]


def _splits_before_spaces(step: Step) -> bool:
    if step["type"] == "Metaspace":
        return bool(step.get("split", True))
    return step["type"] == "ByteLevel" and bool(step.get("use_regex", True))


def drops_spaces(tokenizer: Any) -> bool:
    """Whether white space only separates: its kind and its amount make no difference."""
    splitters = steps_of(tokenizer.pre_tokenizer)
    is_local = all(step["type"] in _LOCAL or _only_joins_spaces(step) for step in steps_of(tokenizer.normalizer))
    return is_local and bool(splitters) and splitters[0]["type"] in _DROP_SPACES


def _can_cut_at_spaces(tokenizer: Any) -> bool:
    splitters = steps_of(tokenizer.pre_tokenizer)
    if not splitters or not can_rejoin(tokenizer):
        return False
    if drops_spaces(tokenizer):
        return not any(step.get("prepend_scheme") == "first" for step in splitters)  # each piece would be a first
    if any(token.rstrip for token in tokenizer.get_added_tokens_decoder().values()):  # it takes the next piece's space
        return False
    return _splits_before_spaces(splitters[0]) and all(
        step["type"] in _KEEP_SOLID or _only_joins_spaces(step) or _only_strips_end(step)
        for step in steps_of(tokenizer.normalizer)
    )


def is_like_bert(tokenizer: Any) -> bool:
    """Whether its normaliser and its pre-tokenizer are BERT's, which makes a part of each punctuation mark."""
    steps = steps_of(tokenizer.normalizer) + steps_of(tokenizer.pre_tokenizer)
    return [step["type"] for step in steps] == ["BertNormalizer", "BertPreTokenizer"]


def _kind_of(character: str) -> int:
    """A solid character is visible, and has no compatibility form with a space. A mark joins the one before it."""
    category = unicodedata.category(character)[0]
    if category in "CZ" or " " in unicodedata.normalize("NFKD", character) or character in "▁\ufffd":
        return 0
    return MAY_PRECEDE_CUT if category == "M" else MAY_PRECEDE_CUT | MAY_FOLLOW_CUT


@functools.cache
def _solid_characters() -> Array:
    return np.fromiter(map(_kind_of, map(chr, range(_CHARACTERS))), np.uint8, _CHARACTERS)


def character_kinds(tokenizer: Any) -> Array:
    """For `find_pieces`: what each character allows, with this `tokenizers.Tokenizer`."""
    if not _can_cut_at_spaces(tokenizer):
        return np.zeros(_CHARACTERS, np.uint8)
    kinds = _solid_characters().copy()
    if is_like_bert(tokenizer):
        marks = _LONE_MARKS - set("".join(added_texts(tokenizer)))
        kinds[[ord(mark) for mark in marks]] |= STANDS_ALONE
    return kinds
