"""fastText's format: each line is a document, and its tokens of the form __label__x are its labels."""

import re
from collections.abc import Iterator

from w2vcli.corpus.reading import Reading
from w2vcli.corpus.records.items import OpenFile, Record
from w2vcli.corpus.tokenizers import SEPARATORS
from w2vcli.formats.streams import numbered_lines


def label_pattern(prefix: str) -> str:
    """Matches a token that starts so. The pattern opens with the prefix, which makes the search for it quick."""
    return rf"{re.escape(prefix)}(?<![^{SEPARATORS}]{re.escape(prefix)})([^{SEPARATORS}]+)"


def read_labelled_lines(file: OpenFile, reading: Reading) -> Iterator[Record]:
    label_token = re.compile(label_pattern(reading.label_prefix))
    for number, line in numbered_lines(file.blocks, file.name, reading):
        text = label_token.sub("", line).strip()
        labels = tuple(dict.fromkeys(label_token.findall(line)))
        yield Record(text, labels=labels, line=number)
