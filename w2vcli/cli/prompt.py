"""Reading lines at a prompt, with history and completion where the system has readline."""

import contextlib
import os
from collections.abc import Callable, Iterator
from pathlib import Path
from types import ModuleType

import platformdirs

from w2vcli.formats.decoding import UTF8
from w2vcli.formats.streams import arriving_lines
from w2vcli.runtime import report, signals, system
from w2vcli.runtime.errors import Terminated

Completer = Callable[[str, bool], list[str]]  # a word's start, and whether it is the line's first word -> whole words
_HISTORY_LINES = 1000


def _set_up(readline: ModuleType, completer: Completer, history: Path) -> None:
    def completion(start: str, index: int) -> str | None:
        """readline asks for the completions one at a time, until it gets None."""
        found = completer(start, readline.get_begidx() == 0)
        return found[index] if index < len(found) else None

    readline.set_completer(completion)
    readline.set_completer_delims(" \t")
    is_libedit = "libedit" in (readline.__doc__ or "")  # macOS's readline, which has a syntax of its own
    readline.parse_and_bind("bind ^I rl_complete" if is_libedit else "tab: complete")
    readline.set_history_length(_HISTORY_LINES)
    with contextlib.suppress(OSError):
        history.parent.mkdir(parents=True, exist_ok=True)
        readline.read_history_file(history)


def _typed_line() -> str | None:
    """None after Ctrl-D. Ctrl-C only drops the line."""
    try:
        with signals.raised():
            return input("w2v> ")
    except EOFError:
        print()
        return None
    except KeyboardInterrupt as interruption:
        print()
        if isinstance(interruption, Terminated):
            raise
        return ""


def _typed_lines(greeting: str, completer: Completer) -> Iterator[str]:
    history = platformdirs.user_state_path("w2vcli", appauthor=False) / "history"
    readline = system.optional_module("readline")
    if readline:
        _set_up(readline, completer, history)
    report.say(greeting)
    for line in iter(_typed_line, None):
        if readline:
            with contextlib.suppress(OSError):
                readline.write_history_file(history)
        yield line


def entered_lines(greeting: str, completer: Completer) -> Iterator[str]:
    """The lines of stdin. On a terminal they are typed at a prompt, after the greeting."""
    if os.isatty(0):
        yield from _typed_lines(greeting, completer)
        return
    for lines in arriving_lines(UTF8):
        yield from lines
