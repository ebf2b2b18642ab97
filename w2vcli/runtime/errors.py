"""The errors that users see. Each message names the place, the cause and the mend."""

import importlib
import re
from types import ModuleType

_CONTROL = re.compile("[\0-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")


class DataError(ValueError):
    """Bad input, or a job that cannot be done. Exit code 1."""


class UsageError(ValueError):
    """Options that are out of range or do not go together. Exit code 2."""


class NoDocuments(DataError):
    """A corpus, or a part of one, that is empty."""


class CutShort(DataError):
    """A vector file that ends before the rows that its header claims."""


class NotAModel(DataError):
    """A text file that has no vectors, such as a corpus that was given in place of a model."""


class UnknownKey(DataError, KeyError):
    """A word or document id that the model does not have."""

    def __str__(self) -> str:
        return str(self.args[0])


class Terminated(KeyboardInterrupt):
    """SIGTERM or SIGHUP, which unwind like Ctrl-C. The argument is the signal's number."""


def import_extra(module: str, extra: str) -> ModuleType:
    """Import a module that one of the extras provides, or say how to install it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise DataError(
            f"this needs the '{extra}' extra ({error}); in the w2vcli source folder, run: pip install \".[{extra}]\""
        ) from None


def printable(text: str) -> str:
    """A user's text for a terminal, page or plot: control characters are spelt out."""
    return _CONTROL.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def shown(text: str, most: int = 60) -> str:
    """A user's text, quoted and cut short enough for a message."""
    return repr(text if len(text) <= most else text[:most] + "...")
