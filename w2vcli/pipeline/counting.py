"""The stages before training, as jobs of their own: `vocab` and `cooc`."""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any

from w2vcli import report
from w2vcli.counts.kinds import Recipe
from w2vcli.errors import UsageError
from w2vcli.formats.atomic import check_outputs
from w2vcli.formats.matrix_export import companions, matrix_format, write_matrix
from w2vcli.formats.vocabulary import write_vocabulary
from w2vcli.pipeline.options import given_options, resources_for, selection_of
from w2vcli.pipeline.site import site_for
from w2vcli.settings import Reading, checked, flag
from w2vcli.text.reading import Order
from w2vcli.text.sources import list_pieces


def make_vocabulary(paths: Sequence[str], output: str, options: Mapping[str, Any]) -> None:
    given = given_options(options)
    reading, pieces, encoded = Reading.take(given), list_pieces(paths), given.get("encode")
    check_outputs([output, encoded], [piece.path for piece in pieces])
    order = Order(pieces, reading, selection_of(given, reading), openings=bool(encoded))
    with site_for(given, resources_for(given, encoded or output)) as site:
        if encoded:
            corpus = site.read(order).corpus()
            corpus.save(encoded, order.selection.least)
            write_vocabulary(output, corpus.vocabulary.entries())
        else:
            report.notice(
                f"a vocabulary of {report.counted(write_vocabulary(output, site.count_words(order)), 'word')}"
            )


def recipe_of(kind: str, window: int | None, weighting: str | None, order: int | None) -> Recipe:
    given = {"window": window if window is None else checked("window", window), "weighting": weighting, "order": order}
    chosen: dict[str, Any] = {name: value for name, value in given.items() if value is not None}
    if unused := chosen.keys() - Recipe(kind).details().keys():
        raise UsageError(f"--kind {kind} has no use for {flag(min(unused))}; leave it out")
    return dataclasses.replace(Recipe(kind), **chosen)


def make_matrix(paths: Sequence[str], output: str, recipe: Recipe, options: Mapping[str, Any]) -> None:
    given = given_options(options)
    reading, pieces, format = Reading.take(given), list_pieces(paths), matrix_format(output, given.get("format"))
    check_outputs(
        [output, *companions(output, format, recipe.kind)], [given.get("vocab"), *(piece.path for piece in pieces)]
    )
    order = Order(pieces, reading, selection_of(given, reading))
    with site_for(given, resources_for(given, output)) as site:
        write_matrix(output, format, site.read(order).matrix(recipe))
