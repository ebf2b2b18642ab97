"""word2vec's files of vectors and of counts, for `KeyedVectors`."""

import codecs
import contextlib
import os
from collections.abc import Iterator
from typing import IO

from w2vcli.compat.gensim.readers import existing
from w2vcli.compat.gensim.saving import Path
from w2vcli.formats.atomic import atomic_write, keep_private
from w2vcli.formats.decoding import Decoding
from w2vcli.formats.keyed import KeyedRows
from w2vcli.formats.privacy import Privacy
from w2vcli.formats.streams import byte_blocks, decoded
from w2vcli.formats.vector_files import read_vector_file
from w2vcli.runtime.errors import CutShort, DataError


def decoding_of(encoding: str, errors: str = "strict") -> Decoding:
    return Decoding(encoding=codecs.lookup(encoding).name, errors=errors)


def read_rows(path: Path, decoding: Decoding, limit: int | None) -> KeyedRows:
    """Fails with the exceptions that gensim's callers expect."""
    try:
        _, rows = read_vector_file(existing(path), decoding, limit)
    except CutShort as error:
        raise EOFError(str(error)) from None
    except DataError as error:
        if isinstance(error.__context__, UnicodeError):
            raise error.__context__ from None
        raise
    return rows


def read_counts(path: Path, decoding: Decoding) -> dict[str, int]:
    """From lines of a key, which may hold spaces, and its count."""
    text = "".join(decoded(byte_blocks(existing(path)), os.fspath(path), decoding))
    counts = {}
    for line in text.split("\n"):
        key, _, count = line.rstrip().rpartition(" ")
        if count:
            counts[key] = int(count)
    return counts


@contextlib.contextmanager
def writing(path: Path, privacy: Privacy, append: bool) -> Iterator[IO[bytes]]:
    """To `append`, the old content is copied first, so that the write is still atomic."""
    name = os.path.expanduser(path)
    keep_private([name], privacy)
    with atomic_write(name) as file:
        if append and os.path.exists(name):
            file.writelines(byte_blocks(name))
        yield file
