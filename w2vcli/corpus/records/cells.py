"""What the text of a cell means, as spreadsheets, databases and pandas write it. The rule is one for every format."""

import ast
import contextlib
import functools
import json
import re
import warnings
from collections.abc import Iterable

NO_SEPARATOR = "none"  # as the value of --label-separator

# What a spreadsheet or a database writes where it has no value. NA, None and nan are not among them, since they
# are also North America, a level of risk and a language.
_NO_VALUE = frozenset(
    ["", "NULL", "null", "\\N", "<NA>", "NaN", "NaT"]
    + ["#N/A", "#NULL!", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#SPILL!", "#CALC!", "#ERROR!"]
)
_YES = frozenset(["1", "true", "t", "yes", "y", "x", "✓", "✔"])
_NO = frozenset(["0", "false", "f", "no", "n", "-"])
_WHOLE_FLOAT = re.compile(r"-?(0|[1-9][0-9]*)\.0")

_QUOTED = r"""(?:'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")"""
_PRINTED_ITEM = rf"(?:{_QUOTED}|-?[0-9]+(?:\.[0-9]*)?|True|False|None|nan)"
_PRINTED_ITEMS = re.compile(rf"\s*(?:{_PRINTED_ITEM}(?:[\s,]+|\Z))*")  # as Python, JSON and NumPy print them
_BARE_ITEM = re.compile(rf"\s*({_QUOTED}|[^,]+)")  # as Spark and PostgreSQL print them
_NUMPY_SCALAR = re.compile(r"np\.\w+\(([^()]*)\)")
_REMEMBERED_CELLS = 1 << 12  # a column of labels repeats a few cells


def has_no_value(cell: str) -> bool:
    return cell.strip() in _NO_VALUE


def key_of(cell: str) -> str:
    """An id, a user or an item, without stray spaces.

    pandas writes 1.0 for 1 in a column that has a blank. It never writes 007, 1.00 or 3.10, so those stay.
    """
    key = cell.strip()
    if key.endswith(".0") and _WHOLE_FLOAT.fullmatch(key):
        return key.removesuffix(".0")
    return key


def label_of(cell: str) -> str:
    """One label, or an empty string for none. Labels that differ in letter case stay apart."""
    return "" if has_no_value(cell) else key_of(cell)


def truth_of(label: str) -> bool | None:
    """Whether a cell is ticked, or None if it says something else."""
    if label.lower() in _YES:
        return True
    return False if label.lower() in _NO else None


def _unquoted(item: str) -> str:
    """JSON's escapes differ from Python's, and a string that neither reads is taken as it stands."""
    if "\\" in item:
        for parse in (json.loads, ast.literal_eval):
            with contextlib.suppress(ValueError, SyntaxError), warnings.catch_warnings():
                warnings.simplefilter("ignore")
                return parse(item).encode(errors="replace").decode()
    return item[1:-1]


def _item_of(printed: str) -> str:
    if re.fullmatch(_QUOTED, printed):
        return _unquoted(printed)
    if printed in ("None", "nan"):
        return ""
    return printed.removesuffix(".") if printed[:-1].isdecimal() else printed  # NumPy prints 1.0 as 1.


def written_list(cell: str) -> list[str] | None:
    """The items of a flat list, tuple or set that is written in a cell, or None if the cell holds no such thing."""
    cell = cell.strip()
    brackets = cell[:1] + cell[-1:]
    if brackets not in ("[]", "()", "{}"):
        return None
    inside = _NUMPY_SCALAR.sub(r"\1", cell[1:-1])
    if _PRINTED_ITEMS.fullmatch(inside):
        return [_item_of(item) for item in re.findall(_PRINTED_ITEM, inside)]
    if brackets == "()" or re.search(r"[][{}]|['\"]\s*:", inside):
        return None
    return [_item_of(item.strip()) for item in _BARE_ITEM.findall(inside)]


def labels_of_list(items: Iterable[str], separator: str = "") -> tuple[str, ...]:
    """In their order and with their repeats, since only the whole corpus can tell a multi-hot list from classes."""
    if separator not in ("", NO_SEPARATOR):
        items = [part for item in items if not has_no_value(item) for part in item.split(separator)]
    return tuple(filter(None, map(label_of, items)))


@functools.lru_cache(_REMEMBERED_CELLS)
def labels_of_cell(cell: str, separator: str = "") -> tuple[str, ...]:
    items = written_list(cell)
    return labels_of_list([cell] if items is None else items, separator)
