"""Other tools' vector files: recognised by content when read, and chosen by name when written."""

import codecs
import os
import re
from collections.abc import Mapping

from w2vcli.formats import fasttext, npy, projector, vector_csv
from w2vcli.formats.atomic import COMPRESSED, atomic_write, suffix_of
from w2vcli.formats.decoding import Decoding
from w2vcli.formats.keyed import KeyedRows, check_claim, check_dimension, cleaned
from w2vcli.formats.names import check_name
from w2vcli.formats.native import looks_native
from w2vcli.formats.recognition import table_format
from w2vcli.formats.streams import ByteReader, byte_blocks, name_of, numbered_lines, plain_size, with_head
from w2vcli.formats.strings import Strings
from w2vcli.formats.vector_text import Speller, read_text, text_lines, write_text
from w2vcli.formats.word2vec_binary import FLOAT_BYTES, read_binary, write_binary
from w2vcli.runtime.arrays import Array
from w2vcli.runtime.errors import DataError, UsageError, shown

FORMATS = ("w2v", "binary", "text", "glove", "csv", "npy", "projector", "fasttext")
_BY_SUFFIX = {".bin": "binary", ".vec": "text", ".txt": "text", ".csv": "csv", ".npy": "npy", ".tsv": "projector"}
_HEADER = re.compile(r"\ufeff?\s*(\d{1,30})[ \t]+(\d{1,30})[ \t]*(?:\r\n|\r|\n|$)")
_TEXT_ROW = re.compile(r"\s*[^\r\n\0]+[ \t](?:[-+]?[\d.]+(?:[eE][-+]?\d+)?|[-+]?(?i:nan|inf))[ \t]*(?:[\r\n]|$)")
_NUMBER = re.compile(r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?")
_KEYS_WANTED = (
    "name it STEM.tsv, and put the keys, one a line, in STEM.metadata.tsv, as the Embedding Projector has them"
)
_CONTROL = re.compile(r"[\0-\x08\x0e-\x1f]")
# How much of a file's start is looked at to tell its format.
_SAMPLE_CHARACTERS = 1 << 19
_SAMPLE_ROWS = 20
_SAMPLE_FIELDS = 50
_LONG_KEY = 1024  # characters
_LONG_NUMBER = 30
_WEIGHT_EXPONENTS = {0x3E, 0x3F, 0x40}  # a float64's top byte without its sign, from 2**-31 to 2**17
# The bytes that would end a key early in each format.
_KEY_BREAKERS = {
    "w2v": b"",
    "binary": b" \t\r\n",
    "text": b" \t\r\n",
    "glove": b" \t\r\n",
    "fasttext": b"\0",
    "npy": b"\r\n",
    "csv": b"\0\r\n",
    "projector": b"\t\r\n",
    "tsv": b"\t\r\n",
}


def _is_text(body: str, dimension: int) -> bool:
    """Whether the rows after a header are text. A float32's bytes are rarely digits, and often control characters."""
    sample = body[: _LONG_KEY + _LONG_NUMBER * dimension]
    if not _CONTROL.search(sample) and "\ufffd" not in sample:
        return True
    first_line = sample.lstrip().split("\n")[0]
    return bool(_TEXT_ROW.match(sample)) and len(first_line.split()) > dimension


def _is_all_numbers(fields: list[str]) -> bool:
    return all(_NUMBER.fullmatch(field) for field in fields[:_SAMPLE_FIELDS])


def _has_no_keys(start: str, metadata: str | None) -> bool:
    """Whether the first rows are only numbers. Whole ones in front may be keys, unless metadata lies beside."""
    lines = start[:_SAMPLE_CHARACTERS].lstrip("\ufeff").splitlines()[:_SAMPLE_ROWS]
    rows = [line.split() for line in lines if line.strip()]
    if not rows or not all(map(_is_all_numbers, rows)):
        return False
    if metadata and os.path.basename(metadata) != "metadata.tsv":  # it is named after this very file
        return True
    fractions_in_front = sum(not row[0].lstrip("-").isdigit() for row in rows)
    is_enough_evidence = len(rows) > 2 or "\t" in start
    return fractions_in_front > len(rows) / 2 and is_enough_evidence and not _HEADER.match(start)


def _is_raw_doubles(head: bytes) -> bool:
    """Whether the bytes are float64 numbers of a weight's size, judged by the last byte of each eight."""
    top_bytes = head[7::8][:_SAMPLE_FIELDS]
    return len(top_bytes) >= 8 and all((byte & 0x7F) in _WEIGHT_EXPONENTS for byte in top_bytes)


def read_vector_file(path: str, decoding: Decoding, limit: int | None = None) -> tuple[str, KeyedRows]:
    """The name of the file's format, and its first `limit` rows."""
    format, rows = _read_by_content(path, decoding, limit)
    return format, cleaned(name_of(path), rows)


def _read_by_content(path: str, decoding: Decoding, limit: int | None) -> tuple[str, KeyedRows]:
    name = name_of(path)
    head, content = with_head(byte_blocks(path))
    size = plain_size(path)
    if looks_native(head):
        raise DataError(
            f"{name}: a native file is mapped, so it cannot be compressed or piped; save it as a plain file"
        )
    if table := table_format(head):
        raise DataError(f"{name}: is a table ({table}), not a model or a vector file; export its vectors as CSV")
    if head.startswith(npy.MAGIC):
        return "npy", npy.read_npy(ByteReader(content), head, path, size, decoding, limit)
    if head.startswith(fasttext.MAGIC):
        model = fasttext.parse_fasttext(ByteReader(content), name, size, output=False)
        return "fasttext", model.keyed_rows(name, decoding, limit)

    start = head.decode(decoding.encoding, "replace")
    lines = numbered_lines(content, name, decoding)
    if vector_csv.HEADER.match(start):
        return "csv", vector_csv.read_csv(lines, name, limit)
    metadata = projector.metadata_beside(path)
    if _has_no_keys(start, metadata):
        if metadata is None:
            raise DataError(f"{name}: its rows are numbers with no keys; {_KEYS_WANTED}")
        return "projector", projector.read_projector(lines, path, metadata, decoding, limit)
    header = _HEADER.match(start)
    if header is None:
        _refuse_unknown_binary(name, head, start)
        return "glove", read_text(lines, name, None, limit)

    claimed = int(header[1])
    dimension = int(header[2])
    check_dimension(name, dimension)
    if _is_text(start[header.end() :], dimension):
        return "text", read_text(lines, name, (claimed, dimension), limit)
    shortest_row = len(b"k ") + FLOAT_BYTES * dimension
    check_claim(name, min(claimed, limit or claimed), shortest_row, size)
    return "binary", read_binary(ByteReader(content), name, claimed, dimension, decoding, limit)


def _refuse_unknown_binary(name: str, head: bytes, start: str) -> None:
    """A file with no header must be text. `start` is its `head`, decoded."""
    if _is_raw_doubles(head):
        raise DataError(
            f"{name}: holds float64 numbers and no keys, so it may be Stanford GloVe's vectors.bin; "
            "use the vectors.txt that `glove -binary 2` writes beside it"
        )
    is_utf16 = head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    if "\0" in start[:4096] and not is_utf16:
        raise DataError(f"{name}: not a model or a vector file, or one whose start is damaged")


def format_by_name(path: str, formats: Mapping[str, str]) -> str:
    """A name that is not among `formats` gets the native format, unless it promises another."""
    check_name(path, "this output", [".w2v", *formats])
    return formats.get(suffix_of(path), "w2v")


def vector_format(path: str, chosen: str | None = None, classifier: bool = False) -> str:
    """For a `classifier`, the names .bin and .ftz select fastText's format."""
    if chosen not in (None, *FORMATS):
        raise UsageError(f"--format must be one of {', '.join(FORMATS)}, not {chosen!r}")
    by_suffix = _BY_SUFFIX | {".bin": "fasttext", ".ftz": "fasttext"} if classifier else _BY_SUFFIX
    chosen = chosen or format_by_name(path, by_suffix)
    if chosen == "w2v" and (path == "-" or path.lower().endswith(COMPRESSED)):
        raise UsageError(
            f"{path}: a native file is mapped, so it cannot be compressed or piped; use a name such as out.w2v"
        )
    if path == "-" and chosen in ("npy", "projector"):
        raise UsageError(f"the {chosen} format is two files, so it cannot go to stdout; name a file")
    return chosen


def companion_path(path: str, format: str) -> str | None:
    """The second file of a format that has two."""
    return {"npy": npy.keys_path(path), "projector": projector.metadata_path(path)}.get(format)


def check_keys(path: str, keys: Strings, format: str) -> None:
    """Refuse keys that would not read back from the format."""
    text = keys.text.tobytes()
    places = [text.index(byte) for byte in _KEY_BREAKERS[format] if byte in text]
    if places:
        key = keys[int(keys.offsets.searchsorted(min(places), "right")) - 1]
        raise DataError(
            f"{path}: the key {shown(key)} holds white space, which the {format} format cannot; write a .w2v file"
        )


def write_vector_file(path: str, format: str, keys: Strings, vectors: Array, spell: Speller = text_lines) -> None:
    """`spell` makes the lines of the text and glove formats."""
    check_keys(path, keys, format)
    with atomic_write(path) as file:
        if format == "binary":
            write_binary(file, keys, vectors)
        elif format == "csv":
            vector_csv.write_csv(file, keys, vectors)
        elif format == "npy":
            npy.write_npy(file, vectors)
        elif format == "projector":
            projector.write_projector(file, vectors)
        else:
            write_text(file, keys, vectors, header=format == "text", spell=spell)
        companion = companion_path(path, format)
        if companion:
            file.flush()  # a full disk must show before either file is replaced
            names = Strings.of(map(projector.label_of, keys)) if format == "projector" else keys
            write_names(companion, names)


def write_names(path: str, names: Strings) -> None:
    with atomic_write(path) as file:
        file.write(names.as_lines())
