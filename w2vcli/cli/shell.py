"""The prompt of `w2vcli query shell`."""

import contextlib
import dataclasses
import functools
import os
from collections.abc import Callable, Iterator
from pathlib import Path
from types import ModuleType

import platformdirs

from w2vcli import report, signals, system
from w2vcli.cli import answers
from w2vcli.cli.printing import emit
from w2vcli.errors import DataError, Terminated, UsageError
from w2vcli.formats.streams import arriving_lines
from w2vcli.settings.options import Options
from w2vcli.settings.reading import Reading
from w2vcli.tasks.search import Searcher
from w2vcli.vectors.queries import Lookup

_HELP = """\
WORD...          the nearest words; `nn WORD` for a word that is also a command
analogy A B C    A is to B as C is to what?
similarity A B   the cosine of two words
vector WORD      a word's numbers
expand TEXT      words to add to a search query
search TEXT      the documents that best match
doc ID           the nearest documents
k N              show N answers
quit             or Ctrl-D
"""


class Shell:
    def __init__(self, lookup: Lookup, k: int, as_json: bool) -> None:
        self._k, self._as_json, self._lookup = k, as_json, lookup
        searcher = functools.cache(lambda: Searcher(lookup, Options({})))
        self._commands: dict[str, Callable[[], answers.Answerer]] = {
            "nn": lambda: answers.neighbours(lookup, self._k),
            "analogy": lambda: answers.analogies(lookup, self._k, "3cosadd"),
            "similarity": lambda: answers.similarities(lookup, lookup.reversed()),
            "vector": lambda: answers.vectors(lookup),
            "expand": lambda: answers.expansions(lookup, self._k),
            "search": lambda: answers.searches(searcher().search, self._k),
            "doc": lambda: answers.neighbours(dataclasses.replace(lookup, source="docs", target="docs"), self._k),
        }

    def completions(self, start: str, first: bool) -> list[str]:
        commands = [name for name in (*self._commands, "help", "quit") if first and name.startswith(start)]
        return commands + (self._lookup.asked.starting_with(start, 50) if start else [])

    def _obey(self, line: str) -> None:
        name, *rest = line.split(None, 1)
        if line in ("help", "?"):
            emit(_HELP)
        elif name == "k" and rest and rest[0].isdecimal() and len(rest[0]) < 12:
            self._k = max(int(rest[0]), 1)
        else:
            named = name in self._commands and rest
            answerer = self._commands[name if named else "nn"]()
            answerer.answer(answerer.split(rest[0] if named else line), self._as_json)

    def _edit_with(self, readline: ModuleType, history: Path) -> None:
        readline.set_completer(lambda start, index: [*self.completions(start, readline.get_begidx() == 0), None][index])
        readline.set_completer_delims(" \t")
        readline.parse_and_bind("bind ^I rl_complete" if "libedit" in (readline.__doc__ or "") else "tab: complete")
        readline.set_history_length(1000)
        with contextlib.suppress(OSError):
            history.parent.mkdir(parents=True, exist_ok=True)
            readline.read_history_file(history)

    def _typed_lines(self) -> Iterator[str]:
        history = platformdirs.user_state_path("w2vcli", appauthor=False) / "history"
        if readline := system.optional_module("readline"):
            self._edit_with(readline, history)
        report.say(f"{len(self._lookup.asked):,} words. Type one, or `help`.")
        while True:
            try:
                with signals.raised():
                    line = input("w2v> ")
            except (EOFError, KeyboardInterrupt) as ending:
                print()
                if isinstance(ending, Terminated):
                    raise
                if isinstance(ending, EOFError):
                    return
            else:
                if readline:
                    with contextlib.suppress(OSError):
                        readline.write_history_file(history)
                yield line

    def run(self) -> None:
        lines = self._typed_lines() if os.isatty(0) else (line for batch in arriving_lines(Reading()) for line in batch)
        for line in filter(None, map(str.strip, lines)):
            if line in ("quit", "exit"):
                return
            try:
                self._obey(line)
            except (DataError, UsageError) as error:
                report.say(f"error: {error}")
