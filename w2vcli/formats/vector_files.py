"""Other tools' vector files: recognised by content when read, and chosen by name when written."""

import itertools
import os
import re

from w2vcli.arrays import Array
from w2vcli.errors import DataError, UsageError, shown
from w2vcli.formats import fasttext, npy
from w2vcli.formats.atomic import COMPRESSED, atomic_write, stem_of, suffix_of
from w2vcli.formats.keyed import KeyedRows, check_claim, check_dimension, cleaned
from w2vcli.formats.native import looks_native
from w2vcli.formats.streams import ByteReader, byte_blocks, name_of, numbered_lines
from w2vcli.formats.strings import Strings
from w2vcli.formats.vector_text import EXACT, read_text, write_text
from w2vcli.formats.word2vec_binary import read_binary, write_binary
from w2vcli.settings.reading import Reading

FORMATS = ("w2v", "binary", "text", "glove", "npy", "projector")
_BY_SUFFIX = {".bin": "binary", ".vec": "text", ".txt": "text", ".npy": "npy", ".tsv": "projector"}
_HEADER = re.compile(r"\ufeff?\s*(\d{1,30})[ \t]+(\d{1,30})[ \t]*(?:\r\n|\r|\n|$)")
_TEXT_ROW = re.compile(r"\s*[^\r\n\0]+[ \t](?:[-+]?[\d.]+(?:[eE][-+]?\d+)?|[-+]?(?i:nan|inf))[ \t]*(?:[\r\n]|$)")
_CONTROL = re.compile(r"[\0-\x08\x0e-\x1f]")


def _is_text(body: str, dimension: int) -> bool:
    """Whether the rows after a header are text. A float32's bytes are rarely digits, and often control characters."""
    sample = body[: 1024 + 30 * dimension]
    if not _CONTROL.search(sample) and "\ufffd" not in sample:
        return True
    return bool(_TEXT_ROW.match(sample)) and len(sample.lstrip().split("\n")[0].split()) > dimension


def read_vector_file(path: str, reading: Reading, limit: int | None = None) -> tuple[str, KeyedRows]:
    """The format's name and the rows."""
    name, blocks = name_of(path), byte_blocks(path)
    head = next(blocks, b"")
    content = itertools.chain([head], blocks)
    size = None
    if os.path.isfile(path):
        with open(path, "rb") as file:
            size = os.path.getsize(path) if file.read(64) == head[:64] else None  # unknown when compressed
    if looks_native(head):
        raise DataError(
            f"{name}: a native file is mapped, so it cannot be compressed or piped; save it as a plain file"
        )
    if head[:1] == b"\x80" and head[1:2] in (b"\2", b"\3", b"\4", b"\5"):
        raise DataError(
            f"{name}: a Python pickle, such as gensim's own files are, which is never opened since it can run code.\n"
            "Export it from gensim: model.wv.save_word2vec_format('vectors.bin', binary=True)"
        )
    if head.startswith(npy.MAGIC):
        return "npy", cleaned(name, npy.read_npy(ByteReader(content), head, path, size, reading, limit))
    if head.startswith(fasttext.MAGIC):
        return "fasttext", cleaned(name, fasttext.read_fasttext(ByteReader(content), name, size, reading, limit))
    start = head.decode(reading.encoding, "replace")
    header = None
    if match := _HEADER.match(start):
        header = claimed, dimension = int(match[1]), int(match[2])
        check_dimension(name, dimension)
        if not _is_text(start[match.end() :], dimension):
            check_claim(name, min(claimed, limit or claimed), 4 * dimension + 2, size)
            return "binary", cleaned(name, read_binary(ByteReader(content), name, claimed, dimension, reading, limit))
    elif "\0" in start[:4096] and not head.startswith((b"\xff\xfe", b"\xfe\xff")):
        raise DataError(f"{name}: not a model or a vector file, or one whose start is damaged")
    rows = read_text(numbered_lines(content, name, reading), name, header, limit)
    return "text" if header else "glove", cleaned(name, rows)


def vector_format(path: str, chosen: str | None = None) -> str:
    if chosen not in (None, *FORMATS):
        raise UsageError(f"--format must be one of {', '.join(FORMATS)}, not {chosen!r}")
    chosen = chosen or _BY_SUFFIX.get(suffix_of(path), "w2v")
    if chosen == "w2v" and (path == "-" or path.lower().endswith(COMPRESSED)):
        raise UsageError(
            f"{path}: a native file is mapped, so it cannot be compressed or piped; use a name such as out.w2v"
        )
    if path == "-" and chosen in ("npy", "projector"):
        raise UsageError(f"the {chosen} format is two files, so it cannot go to stdout; name a file")
    return chosen


def companion_path(path: str, format: str) -> str | None:
    """The second file of a format that has two."""
    return {"npy": npy.keys_path(path), "projector": stem_of(path) + ".metadata.tsv"}.get(format)


def check_keys(path: str, keys: Strings, format: str) -> None:
    """Refuse keys that would not read back from the format."""
    forbidden = {"w2v": b"", "npy": b"\r\n", "projector": b"\t\r\n", "tsv": b"\t\r\n"}.get(format, b" \t\r\n\v\f")
    text = keys.text.tobytes()
    if places := [place for byte in forbidden if (place := text.find(byte)) >= 0]:
        key = keys[int(keys.offsets.searchsorted(min(places), "right")) - 1]
        raise DataError(
            f"{path}: the key {shown(key)} holds white space, which the {format} format cannot; write a .w2v file"
        )


def write_vector_file(path: str, format: str, keys: Strings, vectors: Array) -> None:
    check_keys(path, keys, format)
    with atomic_write(path) as file:
        if format == "binary":
            write_binary(file, keys, vectors)
        elif format == "npy":
            npy.write_npy(file, vectors)
        elif format == "projector":
            layout = b"\t".join([EXACT.strip()] * vectors.shape[1]) + b"\n"
            file.writelines(layout % tuple(vector.tolist()) for vector in vectors)
        else:
            write_text(file, keys, vectors, header=format == "text")
        if companion := companion_path(path, format):
            file.flush()  # a full disk must show before either file is replaced
            write_names(companion, keys)


def write_names(path: str, names: Strings) -> None:
    with atomic_write(path) as file:
        file.writelines(name + b"\n" for name in names.encoded())
