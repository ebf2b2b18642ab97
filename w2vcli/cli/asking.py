"""What the commands of `w2vcli query` share: their options, the open model, and reading queries from stdin."""

import os
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

import click

from w2vcli.api.options import Options
from w2vcli.cli import options as shared
from w2vcli.cli.printing import emit
from w2vcli.formats.tables import json_line
from w2vcli.runtime import report

if TYPE_CHECKING:
    from w2vcli.cli.answers import Answerer, Prepared, Query
    from w2vcli.vectors.queries import Lookup

answer_count = click.option(
    "-k", type=shared.POSITIVE, default=10, metavar="N", help="Answers for each query.  [default: 10]"
)
_mark_end = click.option(
    "--mark-end",
    is_flag=True,
    help='End the answer to each line of stdin with an empty line, or with --json {"end": true}.',
)


class Asking:
    """An open model, and the options that every query has."""

    def __init__(self, options: Options) -> None:
        self.reading, self.embedding = options.reading(), shared.model_file(options).open()
        self.lang, self.to_lang, self.as_json = options.text("lang"), options.text("to_lang"), "as_json" in options
        self._mark_end = "mark_end" in options

    def lookup(self, source: str = "words", target: str | None = None) -> "Lookup":
        from w2vcli.vectors.queries import Lookup

        return Lookup(self.embedding, source, target or source, self.lang, self.to_lang)

    def answer(self, answerer: "Answerer[Prepared]", queries: "Sequence[Query]") -> int:
        """The queries given, or else those of stdin."""
        from w2vcli.formats.streams import arriving_lines

        if queries:
            return int(not self._answer(answerer, queries))
        if os.isatty(0):
            report.notice("reading one query a line; Ctrl-D ends")
        whole = True
        for lines in arriving_lines(self.reading if self.embedding.format == "w2v" else self.reading.for_side_file()):
            for batch in [[line] for line in lines] if self._mark_end else [lines]:
                whole &= self._answer(
                    answerer, [own for line in batch if line.strip(" \t\0\f\v") for own in answerer.split(line)]
                )
        return int(not whole)

    def _answer(self, answerer: "Answerer[Prepared]", queries: "Sequence[Query]") -> bool:
        whole = answerer.answer(queries, self.as_json)
        if self._mark_end:
            emit(json_line(("end", "ok"), (True, whole)) if self.as_json else "\n")
        return whole


def query_command(*own: shared.Decorator, marks_ends: bool = True) -> Callable[[shared.Callback], click.Command]:
    """A command with its `own` options, and those of every query."""
    own += (_mark_end,) if marks_ends else ()
    common = (shared.lang, shared.ruled("limit"), shared.model_reading, shared.as_json, shared.computes())
    options = shared.together(click.argument("model", type=shared.PATH), *own, *common)
    return lambda function: click.command(function.__name__)(options(function))
