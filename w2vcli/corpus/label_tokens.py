"""Writing lines in fastText's format."""

from collections.abc import Iterable, Iterator

from w2vcli.corpus.catalog import BETWEEN_LABELS, Catalog
from w2vcli.corpus.detection import format_of_file
from w2vcli.corpus.reading import Reading
from w2vcli.corpus.sources import Documents, Source
from w2vcli.formats.streams import numbered_lines


def with_label_tokens(texts: Iterable[bytes], source: Source, reading: Reading, catalog: Catalog) -> Iterator[bytes]:
    """Pieces of a text with a line for each document. Labels that were tokens of the source's lines come first."""
    is_lines = not isinstance(source, Documents) and all(
        format_of_file(piece.path, reading, piece.in_folder) in ("lines", "fasttext") for piece in source
    )
    if not catalog.labels or not is_lines:
        yield from texts
        return
    for number, line in numbered_lines(texts, "the joined text", Reading()):
        labels = filter(None, catalog.labels[number - 1].split(BETWEEN_LABELS))
        tokens = [reading.label_prefix + label for label in labels]
        yield " ".join([*tokens, line]).encode() + b"\n"
