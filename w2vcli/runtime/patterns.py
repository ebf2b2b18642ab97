"""Regular expressions that are compiled at their first use."""

import re
from typing import cast


class _LazyPattern:
    def __init__(self, pattern: str, flags: int) -> None:
        self.pattern = pattern
        self._flags = flags

    def __getattr__(self, name: str) -> object:
        """Python asks here only for what the object lacks, so each name is looked up once."""
        value = getattr(re.compile(self.pattern, self._flags), name)
        setattr(self, name, value)
        return value


def lazy_pattern(pattern: str, flags: int = 0) -> re.Pattern[str]:
    """As `re.compile`, which takes milliseconds over a wide range of characters, and would slow every start."""
    return cast(re.Pattern[str], _LazyPattern(pattern, flags))
