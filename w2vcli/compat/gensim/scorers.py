"""The scoring functions of `Phrases`, which a saved file holds by name."""

import sys
from collections.abc import Callable
from types import FunctionType

SCORER_ARGUMENTS = ("worda_count", "wordb_count", "bigram_count", "len_vocab", "min_count", "corpus_word_count")


def is_scorer(function: object) -> bool:
    code = getattr(function, "__code__", None)
    if code is None or not callable(function):
        return False
    parameters = code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]
    return set(SCORER_ARGUMENTS) <= set(parameters)


def imported_scorer(module: str, name: str) -> Callable[..., float] | None:
    """A file can name only a scoring function that the program already has. Nothing is imported or run to find it."""
    found = getattr(sys.modules.get(module), "__dict__", {}).get(name)
    return found if type(found) is FunctionType and is_scorer(found) else None
