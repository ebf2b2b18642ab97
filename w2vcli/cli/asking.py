"""What the commands of `w2vcli query` share: their options, the open model, and reading queries from stdin."""

import os
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING

import click

from w2vcli.api.options import Options
from w2vcli.cli import options as shared
from w2vcli.cli.commands import Command
from w2vcli.cli.printing import emit
from w2vcli.formats.tables import json_line
from w2vcli.runtime import report

if TYPE_CHECKING:
    from w2vcli.cli.answers import Answerer, Prepared, Query
    from w2vcli.vectors.queries import Lookup

DEFAULT_ANSWERS = 10
_BLANKS = " \t\0\f\v"  # a line of only these holds no query

answer_count = click.option(
    "-k",
    type=shared.POSITIVE,
    default=DEFAULT_ANSWERS,
    metavar="N",
    help=f"Answers for each query.  [default: {DEFAULT_ANSWERS}]",
)
_mark_end = click.option(
    "--mark-end",
    is_flag=True,
    help='End the answer to each line of stdin with an empty line, or with --json {"end": true}.',
)


class Asking:
    """An open model, and the options that every query has."""

    def __init__(self, options: Options) -> None:
        from w2vcli.files.opening import open_model

        self.reading = options.reading()
        self.model = open_model(shared.given_model(options))
        self.lang = options.text("lang")
        self.to_lang = options.text("to_lang")
        self.as_json = "as_json" in options
        self._marks_ends = "mark_end" in options

    def lookup(self, source: str = "words", target: str | None = None) -> "Lookup":
        from w2vcli.files.opening import lookup_in

        return lookup_in(self.model, source=source, target=target or source, lang=self.lang, to_lang=self.to_lang)

    def answer(self, answerer: "Answerer[Prepared]", queries: "Sequence[Query]") -> int:
        """Answer the queries given, or else those of stdin. The result is the exit code: 1 if any had no answer."""
        batches = [queries] if queries else self._arriving_queries(answerer)
        code = 0
        for batch in batches:
            answered_all = answerer.answer(batch, self.as_json)
            if self._marks_ends:
                emit(json_line(("end", "ok"), (True, answered_all)) if self.as_json else "\n")
            if not answered_all:
                code = 1
        return code

    def _arriving_queries(self, answerer: "Answerer[Prepared]") -> "Iterator[list[Query]]":
        """Lines that arrive together are answered together, which is faster, unless each one's end is marked."""
        from w2vcli.formats.streams import arriving_lines

        if os.isatty(0):
            report.notice("reading one query a line; Ctrl-D ends")
        for lines in arriving_lines(self.model.origin.decoding_of_text(self.reading)):
            if self._marks_ends:
                yield from (_queries_in([line], answerer) for line in lines)
            else:
                yield _queries_in(lines, answerer)


def _queries_in(lines: Sequence[str], answerer: "Answerer[Prepared]") -> "list[Query]":
    queries = []
    for line in lines:
        if line.strip(_BLANKS):
            queries += answerer.split(line)
    return queries


def query_command(*parameters: shared.Decorator, marks_ends: bool = True) -> Callable[[shared.Callback], click.Command]:
    """Makes a function a command with a MODEL, these arguments and options, and the options of every query."""
    decorators = [click.argument("model", type=shared.PATH), *parameters]
    if marks_ends:
        decorators.append(_mark_end)
    decorators += [shared.lang, shared.ruled("limit"), shared.model_reading, shared.as_json, shared.computes()]

    def as_command(function: shared.Callback) -> click.Command:
        return click.command(function.__name__, cls=Command)(shared.together(*decorators)(function))

    return as_command
