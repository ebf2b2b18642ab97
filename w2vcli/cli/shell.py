"""The prompt of `w2vcli query shell`."""

import contextlib
import dataclasses
import functools
import os
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from types import ModuleType

import platformdirs

from w2vcli.api.options import Options
from w2vcli.cli import answers
from w2vcli.cli.printing import emit
from w2vcli.corpus.reading import Reading
from w2vcli.formats.streams import arriving_lines
from w2vcli.runtime import report, signals, system
from w2vcli.runtime.errors import DataError, Terminated, UsageError, printable
from w2vcli.search.searcher import Searcher
from w2vcli.vectors.queries import Lookup

_HELP = """\
WORD...          the nearest words; `nn WORD` for a word that is also a command
A - B + C        the words nearest a sum, with spaces around each sign
axis A - B       both ends of that direction; `axis A - B : WORD...` scores those words
odd WORD...      which word does not belong?
analogy A B C    A is to B as C is to what?
similarity A B   the cosine of two words
vector WORD      a word's numbers
expand TEXT      words to add to a search query
search TEXT      the documents that best match
doc ID           the nearest documents
k N              show N answers
quit             or Ctrl-D
"""
_SIGN = re.compile(r"(?<=\S)\s+([-+−])\s+(?=\S)")


def _terms(text: str) -> tuple[list[str], list[str]]:
    """The keys that a sum adds, and those that it subtracts."""
    parts = ["+", *_SIGN.split(text.strip())]
    signed = list(zip(parts[::2], parts[1::2]))
    return [key for sign, key in signed if sign == "+"], [key for sign, key in signed if sign != "+"]


class Shell:
    def __init__(self, lookup: Lookup, k: int, as_json: bool) -> None:
        self._k, self._as_json, self._lookup = k, as_json, lookup
        searcher = functools.cache(lambda: Searcher(lookup, Options({})))
        self._commands: dict[str, Callable[[], answers.Answerer]] = {
            "nn": lambda: answers.neighbours(lookup, self._k),
            "analogy": lambda: answers.analogies(lookup, self._k, "3cosadd"),
            "similarity": lambda: answers.similarities(lookup, lookup.reversed()),
            "odd": lambda: answers.odd_ones(lookup),
            "vector": lambda: answers.vectors(lookup),
            "expand": lambda: answers.expansions(lookup, self._k),
            "search": lambda: answers.searches(searcher().search, self._k),
            "doc": lambda: answers.neighbours(dataclasses.replace(lookup, source="docs", target="docs"), self._k),
        }

    def completions(self, start: str, first: bool) -> list[str]:
        commands = [name for name in (*self._commands, "axis", "help", "quit") if first and name.startswith(start)]
        return commands + (self._lookup.asked.starting_with(start, 50) if start else [])

    def _obey(self, line: str) -> None:
        name, *rest = line.split(None, 1)
        if line in ("help", "?"):
            emit(_HELP)
        elif name == "k" and rest and rest[0].isdecimal() and len(rest[0]) < 12:
            self._k = max(int(rest[0]), 1)
        elif name == "axis" and rest:
            ends, _, words = f"{rest[0]} ".partition(" : ")
            if not all(terms := _terms(ends)):
                raise UsageError("an axis has two ends, as in `axis she - he` or `axis she - he : nurse pilot`")
            answerer: answers.Answerer = answers.positions(self._lookup, *terms, self._k)
            answerer.answer(answerer.split(words), self._as_json)
        else:
            self._ask(*((name, rest[0]) if name in self._commands and rest else ("nn", line)))

    def _ask(self, name: str, text: str) -> None:
        if name == "nn" and _SIGN.search(text):
            answers.neighbours(self._lookup, self._k, None, *_terms(text)).answer([[]], self._as_json)
            return
        queries, table = (answerer := self._commands[name]()).split(text), self._lookup.asked
        for (key,) in queries if name == "nn" else ():
            if (row := table.find(self._lookup.embedding.spelling(key, self._lookup.language))) >= 0:
                count = "" if table.counts is None else f"count {table.counts[row]:,}, "
                report.notice(f"{printable(table.keys[row])}: {count}rank {row + 1:,} of {len(table):,}")
        answerer.answer(queries, self._as_json)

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
