"""The commands of `w2vcli query shell`."""

import dataclasses
import functools
import re
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from w2vcli.cli import answers
from w2vcli.cli.asking import Asking
from w2vcli.cli.printing import emit
from w2vcli.cli.prompt import entered_lines
from w2vcli.runtime import report
from w2vcli.runtime.errors import DataError, UsageError, printable

if TYPE_CHECKING:
    from w2vcli.search.searcher import Searcher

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
_COUNT = re.compile(r"\d{1,11}")
_MOST_COMPLETIONS = 50


class Shell:
    def __init__(self, asking: Asking, k: int) -> None:
        self._asking = asking
        self._k = k
        self._lookup = asking.lookup()
        # An answerer is made for each line, since `k` may have changed.
        self._answerers: dict[str, Callable[[], answers.Answerer]] = {
            "analogy": lambda: answers.analogies(self._lookup, self._k, "3cosadd"),
            "similarity": lambda: answers.similarities(self._lookup),
            "odd": lambda: answers.odd_ones(self._lookup),
            "vector": lambda: answers.vectors(self._lookup),
            "expand": lambda: answers.expansions(self._lookup, self._k),
            "search": lambda: answers.searches(self._searcher.search, self._k),
            "doc": lambda: answers.neighbours(dataclasses.replace(self._lookup, source="docs", target="docs"), self._k),
        }

    @functools.cached_property
    def _searcher(self) -> "Searcher":
        from w2vcli.files.collections import collection_to_search
        from w2vcli.search.searcher import Searcher

        collection = collection_to_search(self._asking.model)
        return Searcher(collection, lang=self._asking.lang, to_lang=self._asking.to_lang)

    def run(self) -> None:
        greeting = f"{len(self._lookup.asked):,} words. Type one, or `help`."
        for line in entered_lines(greeting, self._completions):
            line = line.strip()
            if line in ("quit", "exit"):
                return
            if not line:
                continue
            try:
                self._obey(line)
            except (DataError, UsageError) as error:
                report.say(f"error: {error}")

    def _completions(self, start: str, is_first_word: bool) -> list[str]:
        found = []
        if is_first_word:
            found += [name for name in ("nn", *self._answerers, "axis", "help", "quit") if name.startswith(start)]
        if start:
            found += self._lookup.asked.starting_with(start, _MOST_COMPLETIONS)
        return found

    def _obey(self, line: str) -> None:
        """A command's name with nothing after it is a word like any other."""
        command = line.split()[0]
        text = line.removeprefix(command).lstrip()
        if line in ("help", "?"):
            emit(_HELP)
        elif command == "k" and _COUNT.fullmatch(text):
            self._k = max(int(text), 1)
        elif command == "axis" and text:
            self._show_axis(text)
        elif command == "nn" and text:
            self._show_neighbours(text)
        elif command in self._answerers and text:
            answerer = self._answerers[command]()
            self._answer(answerer, answerer.split(text))
        else:
            self._show_neighbours(line)

    def _answer(self, answerer: answers.Answerer, queries: Sequence[answers.Query]) -> None:
        answerer.answer(queries, self._asking.as_json)

    def _show_axis(self, text: str) -> None:
        ends, _, words = f"{text} ".partition(" : ")
        plus, minus = answers.terms_of(ends)
        if not minus:
            raise UsageError("an axis has two ends, as in `axis she - he` or `axis she - he : nurse pilot`")
        answerer = answers.positions(self._lookup, plus, minus, self._k)
        self._answer(answerer, answerer.split(words))

    def _show_neighbours(self, text: str) -> None:
        if answers.is_sum(text):
            plus, minus = answers.terms_of(text)
            self._answer(answers.neighbours(self._lookup, self._k, plus=plus, minus=minus), [[]])
            return
        answerer = answers.neighbours(self._lookup, self._k)
        queries = answerer.split(text)
        for query in queries:
            self._report_frequency(query[0])
        self._answer(answerer, queries)

    def _report_frequency(self, word: str) -> None:
        words = self._lookup.asked
        row = words.find(self._lookup.encoder.spelling(word, self._lookup.language))
        if row < 0:
            return
        count = "" if words.counts is None else f"count {words.counts[row]:,}, "
        report.notice(f"{printable(words.keys[row])}: {count}rank {row + 1:,} of {len(words):,}")
