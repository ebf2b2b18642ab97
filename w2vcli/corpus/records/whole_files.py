"""The output for a document that is a whole file, in a folder of such files."""

from collections.abc import Mapping

from w2vcli.corpus.records.verbatim import Column, Rows
from w2vcli.formats.atomic import atomic_write


class WholeFileOutput:
    """Writes the text alone, since such a file has no place for fields. With no record, there is no file."""

    def __init__(self, path: str) -> None:
        self._path = path

    def write(self, rows: Rows, added: Mapping[str, Column] | None = None) -> None:
        for record in rows.records():
            with atomic_write(self._path) as file:
                file.write(record["text"].encode())
