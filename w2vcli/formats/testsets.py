"""Test sets, told apart by their content: analogies, lists of related pairs, or rated pairs."""

import itertools
import os
from typing import NamedTuple

from w2vcli.formats.decoding import Decoding
from w2vcli.formats.delimited import split_line
from w2vcli.formats.ratings import Line, Ratings, as_number, is_rating_first, read_ratings
from w2vcli.formats.recognition import is_binary_model, is_vector_text, table_format
from w2vcli.formats.streams import byte_blocks, files_in, name_of, numbered_lines, with_head
from w2vcli.runtime import limits
from w2vcli.runtime.errors import DataError, shown

_LONGEST_ROW = 10_000  # characters; a longer line is prose, whatever its commas


class Analogy(NamedTuple):
    """a is to b as c is to any of the answers."""

    a: str
    b: str
    c: str
    answers: list[str]


class Analogies(NamedTuple):
    sections: list[tuple[str, list[Analogy]]]


def _cells(line: str) -> list[str]:
    """Split at tabs, semicolons or commas if that gives a row, else at white space."""
    for delimiter in "\t;,":
        if line.count(delimiter) >= 2 and len(line) < _LONGEST_ROW:
            row = split_line(line, delimiter)
            if len(row) < 3:  # a lone quote is a word
                row = line.split(delimiter)
            cells = [cell.strip() for cell in row]
            while cells and not cells[-1]:
                cells.pop()
            if sum(map(bool, cells)) >= 3:
                return cells
    return line.split()


def _is_comment(line: Line) -> bool:
    """`#` starts a comment, except as the first word of a rated pair."""
    cells = line.cells
    is_rated_pair = len(cells) == 3 and as_number(cells[2]) is not None and not cells[2].isdigit()
    return line.text.startswith("#") and not is_rated_pair


def _is_section(line: Line) -> bool:
    return line.text.startswith(": ") or (line.text.startswith(":") and len(line.cells) != 4)


def _is_number(word: str) -> bool:
    return as_number(word) is not None


def _as_analogy(line: Line) -> Analogy | None:
    """In a : b :: c : d, a number stands opposite a number. One that does not is a rating."""
    words = [cell for cell in line.cells if cell]
    if len(words) != 4:
        return None
    a, b, c, d = words
    if _is_number(c) and not _is_number(a):
        return None
    only_d_has_decimals = "." in d and "." not in b
    if _is_number(d) and (not _is_number(b) or only_d_has_decimals):
        return None
    return Analogy(a, b, c, [d])


def _is_related_pair(line: Line) -> bool:
    return len(line.cells) == 2 and not _is_number(line.cells[1]) and not _is_section(line)


def _pair_analogies(lines: list[Line], name: str) -> list[Analogy]:
    """BATS's layout: a word, and its answers between slashes. Each pair is set against each other pair."""
    if len(lines) > limits.PAIRS:
        raise DataError(
            f"{name}: has {len(lines):,} pairs to set against each other, and the limit is {limits.PAIRS:,}"
        )
    pairs = [(line.cells[0], line.cells[1].split("/")) for line in lines]
    return [Analogy(a, b[0], c, answers) for (a, b), (c, answers) in itertools.permutations(pairs, 2)]


def _filled_lines(path: str, decoding: Decoding) -> list[Line]:
    name = name_of(path)
    head, blocks = with_head(byte_blocks(path))
    if is_binary_model(head) or is_vector_text(head):
        raise DataError(f"{name}: is a model or a vector file, not a test set; score one model at a time")
    if table := table_format(head):
        raise DataError(f"{name}: is a table ({table}), and a test set is text; export it as CSV")
    texts = numbered_lines(blocks, name, decoding)
    return [Line(number, text.strip(), _cells(text)) for number, text in texts if text.strip(" \t,;")]


def _analogy_sections(lines: list[Line], name: str) -> Analogies:
    questions: list[Analogy] = []
    sections = [("", questions)]
    for line in lines:
        if _is_section(line):
            questions = []
            sections.append((line.text[1:].strip(" \t,;"), questions))
            continue
        analogy = _as_analogy(line)
        if analogy is None:
            raise DataError(
                f"{name}, line {line.number}: expected four words (an analogy), or two words and a rating, "
                f"but found {shown(line.text)}"
            )
        questions.append(analogy)
    return Analogies(sections)


def _read_file(path: str, decoding: Decoding) -> Analogies | Ratings:
    name = name_of(path)
    everything = _filled_lines(path, decoding)
    comments = [line for line in everything if _is_comment(line)]
    lines = [line for line in everything if not _is_comment(line)]
    if not lines:
        raise DataError(f"{name}: the test set is empty")
    if len(lines) > 1 and all(map(_is_related_pair, lines)):
        return Analogies([("", _pair_analogies(lines, name))])
    analogy_count = sum(_as_analogy(line) is not None for line in lines)
    if analogy_count <= len(lines) / 2 or is_rating_first(lines):
        ratings = read_ratings(lines, comments, name)
        if ratings is not None:
            return ratings
    return _analogy_sections(lines, name)


def read_testset(path: str, decoding: Decoding) -> Analogies | Ratings:
    """A folder is one set of analogies, with a section for each file. Its README and JSON files are passed over."""
    if not os.path.isdir(path):
        return _read_file(path, decoding)
    sections = []
    for file in files_in(path):
        stem, suffix = os.path.splitext(os.path.relpath(file, path).replace(os.sep, "/"))
        if suffix == ".json" or os.path.basename(stem).upper().startswith(("README", "LICEN")):
            continue
        found = _read_file(file, decoding)
        if isinstance(found, Ratings):
            raise DataError(f"{file}: holds ratings, and a folder is one set of analogies; name each file instead")
        for name, questions in found.sections:
            if questions:
                sections.append((f"{stem}/{name}" if name else stem, questions))
    if not sections:
        raise DataError(f"{path}: the folder holds no test set")
    return Analogies(sections)
