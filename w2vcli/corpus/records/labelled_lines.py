"""fastText's format: each line is a document, and its tokens of the form __label__x are its labels."""

import functools
import re
from collections.abc import Iterable, Iterator

from w2vcli.corpus.reading import Reading
from w2vcli.corpus.records.cells import NO_SEPARATOR, key_of
from w2vcli.corpus.records.items import OpenFile, Record
from w2vcli.corpus.tokenizers import SEPARATORS
from w2vcli.formats.streams import numbered_lines

_AFTER_A_LABEL = ",;|"  # what is left of a table's delimiter, or of a list
_REMEMBERED_TOKENS = 1 << 12


def label_pattern(prefix: str) -> str:
    """Matches a token that starts so. The pattern opens with the prefix, which makes the search for it quick."""
    return rf"{re.escape(prefix)}(?<![^{SEPARATORS}]{re.escape(prefix)})([^{SEPARATORS}]+)"


@functools.lru_cache(_REMEMBERED_TOKENS)
def labels_of_token(name: str, prefix: str, separator: str = "") -> tuple[str, ...]:
    """The labels in what follows a token's prefix. `a,` is the label a, and `a__label__b` is two.

    A prefix such as # or _ may be part of a label, so only a longer one starts another.
    """
    parts = name.split(prefix) if len(prefix) > 1 else [name]
    if separator not in ("", NO_SEPARATOR):
        parts = [label for part in parts for label in part.split(separator)]
    return tuple(key_of(part.rstrip(_AFTER_A_LABEL) or part) for part in parts if part.strip())


def _labels_of(names: Iterable[str], reading: Reading) -> Iterable[str]:
    if reading.exact_labels:
        return names
    return [label for name in names for label in labels_of_token(name, reading.label_prefix, reading.label_separator)]


def labelled_records(lines: Iterable[tuple[int, str]], reading: Reading) -> Iterator[Record]:
    """From lines and their numbers."""
    label_token = re.compile(label_pattern(reading.label_prefix))
    for number, line in lines:
        text = label_token.sub("", line).strip()
        labels = _labels_of(label_token.findall(line), reading)
        yield Record(text, labels=tuple(dict.fromkeys(labels)), line=number)


def read_labelled_lines(file: OpenFile, reading: Reading) -> Iterator[Record]:
    return labelled_records(numbered_lines(file.blocks, file.name, reading), reading)
