"""A picture of words or documents, as PNG or SVG."""

import os
import warnings
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from w2vcli.api.options import Options
from w2vcli.formats.atomic import atomic_write, check_outputs
from w2vcli.runtime.arrays import Array
from w2vcli.runtime.errors import DataError, UsageError, import_extra, printable
from w2vcli.studies.layout import MOST_POINTS, flatten, sampled
from w2vcli.vectors.embedding_file import ModelSource
from w2vcli.vectors.queries import Lookup

if TYPE_CHECKING:
    from matplotlib.figure import Figure
    from matplotlib.text import Annotation

_DEFAULT_WORDS = _MOST_LABELS = 300
_LABEL_CHARACTERS = 40


def picture_format(path: str) -> str:
    if (format := os.path.splitext(path)[1][1:].lower()) not in ("png", "svg"):
        raise UsageError(f"{path}: a plot's name must end in .png or .svg")
    return format


def _chosen(lookup: Lookup, keys: Sequence[str], seed: int) -> tuple[list[str], Array]:
    if len(keys) > MOST_POINTS:
        raise UsageError(f"a plot holds at most {MOST_POINTS:,} points; give fewer keys")
    if keys:
        return list(keys), np.array([lookup.finite(key) for key in keys])
    table = lookup.asked
    table = table.take(sampled(len(table), seed)) if lookup.source == "docs" else table.first(_DEFAULT_WORDS)
    return list(table.keys), table.store.matrix()


def _spread(figure: "Figure", notes: "list[Annotation]") -> None:
    """Move each label to the corner of its point where it covers least of the earlier ones."""
    figure.draw_without_rendering()
    taken = np.zeros((0, 2, 2))
    for note in notes:
        box, pixels = note.get_window_extent(), figure.dpi / 72
        moves = np.array([(0, 0), (0, 1), (1, 0), (1, 1)]) * -(box.size + pixels * np.array([6, 0]))
        boxes = box.get_points() + moves[:, None]
        sides = np.minimum(boxes[:, None, 1], taken[:, 1]) - np.maximum(boxes[:, None, 0], taken[:, 0])
        best = np.maximum(sides, 0).prod(axis=2).sum(axis=1).argmin()
        note.xyann = tuple(note.xyann + moves[best] / pixels)
        taken = np.concatenate([taken, boxes[best, None]])


def draw(path: str, model: ModelSource, keys: Sequence[str], options: Options) -> None:
    """With no keys: the most frequent words, or a sample of the documents."""
    picture_format(path)
    check_outputs([path], model.paths())
    side, seed = "docs" if "docs" in options else "words", options.get("seed", 1)
    lookup = Lookup(model.open(), side, side, options.text("lang"))
    matplotlib, figures = import_extra("matplotlib", "analysis"), import_extra("matplotlib.figure", "analysis")
    labels, vectors = _chosen(lookup, list(dict.fromkeys(keys)), seed)
    points, many = flatten(vectors, seed), len(labels) > 40
    style = {"text.parse_math": False, "text.usetex": False, "svg.fonttype": "none", "svg.hashsalt": "w2vcli"}
    with matplotlib.rc_context(style), warnings.catch_warnings(record=True) as warned, atomic_write(path) as file:
        warnings.simplefilter("always")
        figure = figures.Figure(figsize=(13, 13) if many else (8, 8))
        axes = figure.add_axes((0, 0, 1, 1), aspect="equal")
        axes.set_axis_off()
        axes.scatter(*points.T, s=10 if many else 24)
        notes = []
        for label, point in list(zip(labels, points))[:: -(-len(labels) // _MOST_LABELS)]:
            text = printable(label[:_LABEL_CHARACTERS]) + "…" * (len(label) > _LABEL_CHARACTERS)
            notes.append(axes.annotate(text, point, (3, 2), textcoords="offset points", fontsize=8 if many else 12))
        _spread(figure, notes)
        figure.savefig(
            file, format=picture_format(path), dpi=130, bbox_inches="tight", pad_inches=0.3, metadata={"Date": None}
        )
        if picture_format(path) == "png" and any("missing from" in str(warning.message) for warning in warned):
            raise DataError(
                f"{path}: the font lacks some characters of the labels; write an .svg, whose viewer chooses the font"
            )
