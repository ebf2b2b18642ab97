"""The output for a document that is a whole file, in a folder of such files."""

from collections.abc import Mapping

from w2vcli.corpus.reading import Reading
from w2vcli.corpus.records.formats import FileOpener
from w2vcli.corpus.records.verbatim import Column, Rows
from w2vcli.corpus.sources import Piece
from w2vcli.formats.atomic import atomic_write
from w2vcli.formats.streams import BLOCK_BYTES


class WholeFileOutput:
    """A copy of the file if its record is written, and otherwise no file. It has no place for added fields."""

    def __init__(self, path: str, piece: Piece, reading: Reading) -> None:
        self._path = path
        self._piece = piece
        self._opener = FileOpener(reading, block_bytes=BLOCK_BYTES, with_fields=False, eager=False)

    def write(self, rows: Rows, added: Mapping[str, Column] | None = None) -> None:
        """The file is read again, since the record's text has lost its encoding and line ends."""
        if not len(rows):
            return
        _, original = self._opener.unread(self._piece)
        with atomic_write(self._path) as file:
            for block in original.blocks:
                file.write(block)
