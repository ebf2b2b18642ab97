"""Files recognised by their first bytes: tables, archives, vectors, and those that are given by mistake."""

import re

from w2vcli.runtime.errors import DataError

_UNPACK = "unpack it, and give the file or folder that it holds"
_EXPORT = "export it as CSV or JSON Lines"
_OFFICE = rb"PK\x03\x04.{26}(\[Content_Types\]|mimetype|_rels/|docProps/|xl/|word/|ppt/)"
_OTHER_OFFICE_PART = re.compile(rb"PK\x03\x04.{26}(word/|ppt/|mimetype(?!.{0,64}opendocument\.spreadsheet))", re.DOTALL)
_TABLES = [
    (rb"PAR1[\x15\x00-\x08]", "parquet"),
    (rb"ARROW1\x00|FEA1\x00", "arrow"),
    (rb"\xff\xff\xff\xff...\x00.\x00\x00\x00", "arrow"),  # the stream format, which Hugging Face's datasets write
    (rb"\xd0\xcf\x11\xe0", "excel"),
    (_OFFICE, "excel"),
]
_ARCHIVES = [(rb"PK(\x03\x04|\x05\x06)", "zip"), (rb".{257}ustar(\x00|  \x00)", "tar")]
_DESCRIPTION = re.compile(
    r"(readme|licen[cs]e|copying|notice|changelog|citation)([-_.]\w+)?(\.(md|txt|rst|html))?"
    r"|_?(meta|metadata|manifest|schema|config|state|stats|info|dataset_(infos?|dict)|.*[-_.]metadata)\.json",
    re.IGNORECASE,
)
# A protocol's number and an instruction, which no small id in Stanford's records is; or an object in protocol 0 or 1.
_PICKLE = rb"\x80[\x02-\x05][(-\x98]|ccopy_reg\n_reconstructor\n"
_FOREIGN = [
    (_OFFICE, "an office document; save it as plain text"),
    (rb"7z\xbc\xaf\x27\x1c", f"a 7z archive; {_UNPACK}"),
    (rb"Rar!\x1a\x07", f"a RAR archive; {_UNPACK}"),
    (rb"\x04\x22\x4d\x18", "compressed with lz4; decompress it first"),
    (rb"SQLite format 3\x00", f"an SQLite database; {_EXPORT}"),
    (rb"%PDF-\d", "a PDF document; extract its text first"),
    (rb"version https://git-lfs\.github\.com/spec/", "a Git LFS pointer, not the file itself; run `git lfs pull`"),
    (
        _PICKLE,
        "a Python pickle. A model that gensim saved can be given as a MODEL, if it is a file of its own, and neither "
        "in an archive nor from a pipe",
    ),
]
_WEIGHT_EXPONENTS = {0, *range(0x30, 0x43)}  # a float32's top byte without its sign, for 0 and for 2**-31 to 2**7
_DECIMAL = rb"-?\d+\.\d+(?:[eE][-+]?\d+)?"
_BINARY_VECTORS = re.compile(rb'.{4}\0\0\0\0\{"|\xba\x16\x4f\x2f|\x93NUMPY', re.DOTALL)
_HEADED_VECTORS = re.compile(rb"\d+ (\d+)\s*\n\S+((?:[ \t]+-?\d[\d.eE+-]*)+)\s*(?:\n|$)")
_BARE_VECTORS = re.compile(rb"(?:\S+(?:[ \t]+%b){3,}[ \t\r]*\n){2}" % _DECIMAL)


def table_format(head: bytes) -> str | None:
    """The --input-format of a Parquet, Arrow or Excel file that starts so."""
    if head.startswith(b"PK") and _OTHER_OFFICE_PART.search(head):
        return None
    return next((name for pattern, name in _TABLES if re.match(pattern, head, re.DOTALL)), None)


def archive_format(head: bytes) -> str | None:
    """`zip` or `tar`. An office document is a zip, but no archive."""
    if re.match(_OFFICE, head, re.DOTALL):
        return None
    return next((name for pattern, name in _ARCHIVES if re.match(pattern, head, re.DOTALL)), None)


def describes_data(path: str) -> bool:
    """Whether it is named as a README, a licence or a file of metadata is."""
    return bool(_DESCRIPTION.fullmatch(path.rpartition("/")[2]))


def is_pickle(head: bytes) -> bool:
    return bool(re.match(_PICKLE, head))


def is_foreign(head: bytes) -> bool:
    return any(re.match(pattern, head, re.DOTALL) for pattern, _ in _FOREIGN)


def refuse_foreign(head: bytes, name: str) -> None:
    """No command reads any of these as a stream."""
    if table_format(head):
        return
    if archive := archive_format(head):
        raise DataError(
            f"{name}: is a {archive} archive, which cannot be read within another archive, from a pipe or from a "
            "compressed file; save it as a file of its own, and give that"
        )
    for pattern, verdict in _FOREIGN:
        if re.match(pattern, head, re.DOTALL):
            raise DataError(f"{name}: is {verdict}")


def _is_word2vec_binary(head: bytes) -> bool:
    """A header, a key, and then numbers that are all of a vector's size, as text read that way is not."""
    match = re.match(rb"\d+ (\d{1,5})\n[^ \n]+ ", head)
    if not match:
        return False
    row = head[match.end() :][: 4 * int(match[1])]
    exponents = {top_byte & 0x7F for top_byte in row[3::4]}
    return len(row) >= 8 and not row.isascii() and exponents <= _WEIGHT_EXPONENTS


def is_binary_model(head: bytes) -> bool:
    """A native file, a fastText model, a NumPy matrix, or word2vec's binary vectors."""
    return bool(_BINARY_VECTORS.match(head)) or _is_word2vec_binary(head)


def is_vector_text(head: bytes) -> bool:
    headed = _HEADED_VECTORS.match(head)
    if not headed:
        return bool(_BARE_VECTORS.match(head))
    dimension, numbers = headed.groups()
    return b"." in numbers and len(numbers.split()) == int(dimension)
