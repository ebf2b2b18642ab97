"""A picture of words or documents, as PNG or SVG."""

import math
import os
import warnings
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from w2vcli.files.opening import AnyModel, lookup_in, open_model
from w2vcli.formats.atomic import atomic_write, check_outputs
from w2vcli.runtime.arrays import Array
from w2vcli.runtime.errors import DataError, UsageError, import_extra, printable
from w2vcli.studies.layout import MOST_POINTS, flatten, sampled
from w2vcli.vectors.loading import ModelFile
from w2vcli.vectors.queries import Lookup

if TYPE_CHECKING:
    from matplotlib.figure import Figure
    from matplotlib.text import Annotation


class _Sizes(NamedTuple):
    side: int  # of the figure, in inches
    dot: int  # in square points
    font: int  # in points


_DEFAULT_WORDS = 300
_MOST_LABELS = 300
_LABEL_CHARACTERS = 40
_LABEL_OFFSET = (3, 2)  # from its dot, in points
_POINTS_PER_INCH = 72
_FEW_DOTS = 40
_SIZES_FOR_FEW = _Sizes(side=8, dot=24, font=12)
_SIZES_FOR_MANY = _Sizes(side=13, dot=10, font=8)
_CORNERS = np.array([(0, 0), (0, 1), (1, 0), (1, 1)])  # whether a label moves to the left, and whether down
# Labels are plain text, and the same plot gives the same bytes.
_STYLE = {"text.parse_math": False, "text.usetex": False, "svg.fonttype": "none", "svg.hashsalt": "w2vcli"}


def picture_format(path: str) -> str:
    format = os.path.splitext(path)[1].removeprefix(".").lower()
    if format not in ("png", "svg"):
        raise UsageError(f"{path}: a plot's name must end in .png or .svg")
    return format


def _chosen(lookup: Lookup, keys: Sequence[str], seed: int) -> tuple[list[str], Array]:
    """The keys to draw, and their vectors."""
    if len(keys) > MOST_POINTS:
        raise UsageError(f"a plot holds at most {MOST_POINTS:,} points; give fewer keys")
    if keys:
        return list(keys), np.array([lookup.finite(key) for key in keys])
    if lookup.source == "docs":
        chosen = lookup.asked.take(sampled(len(lookup.asked), seed))
    else:
        chosen = lookup.asked.first(_DEFAULT_WORDS)
    return list(chosen.keys), chosen.store.matrix()


def _label_of(key: str) -> str:
    label = printable(key[:_LABEL_CHARACTERS])
    return f"{label}…" if len(key) > _LABEL_CHARACTERS else label


def _covered_areas(boxes: Array, taken: Array) -> Array:
    """How much of the taken boxes each box covers. A box is its lower left corner, and then its upper right one."""
    lower_left = np.maximum(boxes[:, None, 0], taken[:, 0])
    upper_right = np.minimum(boxes[:, None, 1], taken[:, 1])
    return np.maximum(upper_right - lower_left, 0).prod(axis=2).sum(axis=1)


def _spread(figure: "Figure", labels: "list[Annotation]") -> None:
    """Move each label to the corner of its dot where it covers least of the earlier ones."""
    figure.draw_without_rendering()
    pixels_per_point = figure.dpi / _POINTS_PER_INCH
    gap = pixels_per_point * np.array([2 * _LABEL_OFFSET[0], 0])
    taken = np.zeros((0, 2, 2))
    for label in labels:
        box = label.get_window_extent()
        moves = _CORNERS * -(box.size + gap)
        boxes = box.get_points() + moves[:, None]
        best = _covered_areas(boxes, taken).argmin()
        label.xyann = tuple(label.xyann + moves[best] / pixels_per_point)
        taken = np.concatenate([taken, boxes[best, None]])


def _figure_of(keys: Sequence[str], points: Array) -> "Figure":
    sizes = _SIZES_FOR_MANY if len(keys) > _FEW_DOTS else _SIZES_FOR_FEW
    figure = import_extra("matplotlib.figure", "analysis").Figure(figsize=(sizes.side, sizes.side))
    axes = figure.add_axes((0, 0, 1, 1), aspect="equal")
    axes.set_axis_off()
    axes.scatter(*points.T, s=sizes.dot)
    step = math.ceil(len(keys) / _MOST_LABELS)
    labels = [
        axes.annotate(_label_of(key), point, _LABEL_OFFSET, textcoords="offset points", fontsize=sizes.font)
        for key, point in zip(keys[::step], points[::step])
    ]
    _spread(figure, labels)
    return figure


def draw(
    path: str,
    model: ModelFile | AnyModel,
    keys: Sequence[str],
    *,
    docs: bool = False,
    seed: int = 1,
    lang: str | None = None,
) -> None:
    """With no keys: the most frequent words, or a sample of the documents."""
    format = picture_format(path)
    check_outputs([path], model.inputs())
    side = "docs" if docs else "words"
    lookup = lookup_in(open_model(model), source=side, target=side, lang=lang)
    matplotlib = import_extra("matplotlib", "analysis")
    keys, vectors = _chosen(lookup, list(dict.fromkeys(keys)), seed)
    points = flatten(vectors, seed)
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings(record=True) as warned, atomic_write(path) as file:
        warnings.simplefilter("always")
        figure = _figure_of(keys, points)
        figure.savefig(file, format=format, dpi=130, bbox_inches="tight", pad_inches=0.3, metadata={"Date": None})
        if format == "png" and any("missing from" in str(warning.message) for warning in warned):
            raise DataError(
                f"{path}: the font lacks some characters of the labels; write an .svg, whose viewer chooses the font"
            )
