"""What the command lines of word2vec.c and fastText share: typed values, and messages that use the tool's flags."""

import re
from collections.abc import Mapping
from typing import Any

from w2vcli.runtime.errors import UsageError

Flags = dict[str, Any]  # by the tool's names; each has the type of its default

_OUR_FLAG = re.compile(r"(?<!fasttext )(?<![\w/])--([\w-]+)")  # not in a path, nor in `w2vcli fasttext --help`


def typed_value(flag: str, text: str | None, kind: type) -> Any:
    """`text` is the word after the flag, if there is one."""
    if text is None:
        raise UsageError(f"{flag} needs a value")
    try:
        return kind(text)
    except ValueError:
        wanted = "a whole number" if kind is int else "a number"
        raise UsageError(f"{flag} takes {wanted}, not {text!r}") from None


def with_their_flags(error: Exception, their_names: Mapping[str, str]) -> Exception:
    """The same error, about -size in place of --dim, and so on. `their_names` has the options that differ in name."""

    def their_flag(match: re.Match[str]) -> str:
        return "-" + their_names.get(match[1].replace("-", "_"), match[1])

    return type(error)(_OUR_FLAG.sub(their_flag, str(error)))
