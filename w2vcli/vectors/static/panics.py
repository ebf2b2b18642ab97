"""Damage at which the `tokenizers` library panics, and prints Rust's backtrace, where it should raise an error."""

import base64
import json
import re

import numpy as np

_CHARACTER_MAP = re.compile(rb'"precompiled_charsmap"\s*:\s*("[^"]*"|[^,}]*)')
_BPE = re.compile(rb'"type"\s*:\s*"BPE"')
_PREFIX = re.compile(rb'"continuing_subword_prefix"\s*:\s*"[^"]')
_UNIT_BYTES = 4
_BLOCK_UNITS = 256  # a node's children lie in one block, with a unit for each byte
_VALUE_BIT = 1 << 31
_WIDE_OFFSET_BIT = 1 << 9
_OFFSET_SHIFT = 10


def _is_sound_map(stored: bytes) -> bool:
    """SentencePiece's table of characters: a trie's size in bytes, that double-array trie, and its replacements."""
    try:
        data = base64.b64decode(json.loads(stored), validate=True)
        size = int.from_bytes(data[:_UNIT_BYTES], "little")
        units = np.frombuffer(data, "<u4", size // _UNIT_BYTES, _UNIT_BYTES).astype(np.int64)
        data[_UNIT_BYTES + size :].decode()
    except (ValueError, TypeError):
        return False
    offsets = (units >> _OFFSET_SHIFT) * np.where(units & _WIDE_OFFSET_BIT, _BLOCK_UNITS, 1)
    children = (np.arange(len(units)) ^ offsets)[units < _VALUE_BIT]
    return len(units) > 0 and len(units) % _BLOCK_UNITS == 0 and bool((children < len(units)).all())


def _merges_fit_prefix(definition: bytes) -> bool:
    """BPE takes the prefix off the second token of each merge."""
    try:
        model = json.loads(definition)["model"]
        seconds = [merge.split(" ")[1] if isinstance(merge, str) else merge[1] for merge in model["merges"]]
        return all(second.startswith(model["continuing_subword_prefix"]) for second in seconds)
    except (ValueError, LookupError, TypeError, AttributeError):
        return False


def cause_of_panic(definition: bytes) -> str | None:
    """What is wrong with this tokenizer.json, if it has such damage."""
    if not all(map(_is_sound_map, _CHARACTER_MAP.findall(definition))):
        return "its table of characters cannot be read"
    if _PREFIX.search(definition) and _BPE.search(definition) and not _merges_fit_prefix(definition):
        return "its merges do not fit its prefix"
    return None
