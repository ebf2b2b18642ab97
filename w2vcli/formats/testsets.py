"""Test sets, told apart by their content: analogies, lists of related pairs, or rated pairs."""

import itertools
import os
from typing import NamedTuple

from w2vcli.formats.decoding import Decoding
from w2vcli.formats.delimited import split_line
from w2vcli.formats.ratings import Line, Ratings, as_number, read_ratings
from w2vcli.formats.recognition import is_binary_model, is_vector_text
from w2vcli.formats.streams import byte_blocks, files_in, name_of, numbered_lines, with_head
from w2vcli.runtime import limits
from w2vcli.runtime.errors import DataError, shown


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
        if line.count(delimiter) >= 2 and len(line) < 10_000:
            row = split_line(line, delimiter)
            cells = [
                cell.strip() for cell in (row if len(row) >= 3 else line.split(delimiter))
            ]  # a lone quote is a word
            while cells and not cells[-1]:
                cells.pop()
            if sum(map(bool, cells)) >= 3:
                return cells
    return line.split()


def _is_comment(line: Line) -> bool:
    """`#` starts a comment, except as the first word of a rated pair."""
    cells = line.cells
    return line.text.startswith("#") and not (
        len(cells) == 3 and as_number(cells[2]) is not None and not cells[2].isdigit()
    )


def _is_section(line: Line) -> bool:
    return line.text.startswith(": ") or (line.text.startswith(":") and len(line.cells) != 4)


def _as_analogy(line: Line) -> Analogy | None:
    """In a : b :: c : d, a number stands opposite a number. One that does not is a rating."""
    if len(words := list(filter(None, line.cells))) != 4:
        return None
    a, b, c, d = (as_number(word) is not None for word in words)
    return (
        None
        if (c and not a) or (d and not b) or (d and "." in words[3] and "." not in words[1])
        else Analogy(words[0], words[1], words[2], words[3:])
    )


def _pair_analogies(lines: list[Line], name: str) -> list[Analogy]:
    """BATS's layout: a word, and its answers between slashes. Each pair is set against each other pair."""
    if len(lines) > limits.PAIRS:
        raise DataError(
            f"{name}: has {len(lines):,} pairs to set against each other, and the limit is {limits.PAIRS:,}"
        )
    pairs = [(line.cells[0], line.cells[1].split("/")) for line in lines]
    return [Analogy(a, b[0], c, answers) for (a, b), (c, answers) in itertools.permutations(pairs, 2)]


def _read_file(path: str, decoding: Decoding) -> Analogies | Ratings:
    name, (head, blocks) = name_of(path), with_head(byte_blocks(path))
    if is_binary_model(head) or is_vector_text(head):
        raise DataError(f"{name}: is a model or a vector file, not a test set; score one model at a time")
    texts = numbered_lines(blocks, name, decoding)
    everything = [Line(number, text.strip(), _cells(text)) for number, text in texts if text.strip(" \t,;")]
    if not (lines := [line for line in everything if not _is_comment(line)]):
        raise DataError(f"{name}: the test set is empty")
    if len(lines) > 1 and all(
        len(line.cells) == 2 and as_number(line.cells[1]) is None and not _is_section(line) for line in lines
    ):
        return Analogies([("", _pair_analogies(lines, name))])
    analogies = [_as_analogy(line) for line in lines]
    if 2 * sum(map(bool, analogies)) <= len(lines) and (
        ratings := read_ratings(lines, list(filter(_is_comment, everything)), name)
    ):
        return ratings
    sections: list[tuple[str, list[Analogy]]] = [("", [])]
    for line, analogy in zip(lines, analogies):
        if _is_section(line):
            sections.append((line.text[1:].strip(" \t,;"), []))
        elif analogy:
            sections[-1][1].append(analogy)
        else:
            raise DataError(
                f"{name}, line {line.number}: expected four words (an analogy), or two words and a rating, "
                f"but found {shown(line.text)}"
            )
    return Analogies(sections)


def read_testset(path: str, decoding: Decoding) -> Analogies | Ratings:
    """A folder is one set of analogies, with a section for each file. Its README and JSON files are passed over."""
    if not os.path.isdir(path):
        return _read_file(path, decoding)
    sections = []
    for file in files_in(path):
        stem, suffix = os.path.splitext(os.path.relpath(file, path).replace(os.sep, "/"))
        if suffix != ".json" and not os.path.basename(stem).upper().startswith(("README", "LICEN")):
            if isinstance(found := _read_file(file, decoding), Ratings):
                raise DataError(f"{file}: holds ratings, and a folder is one set of analogies; name each file instead")
            sections += [
                (f"{stem}/{name}" if name else stem, questions) for name, questions in found.sections if questions
            ]
    if not sections:
        raise DataError(f"{path}: the folder holds no test set")
    return Analogies(sections)
