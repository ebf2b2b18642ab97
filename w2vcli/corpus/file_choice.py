"""Which files of a folder or an archive are its corpus: those of its own kind, or those that --include names."""

import collections
import fnmatch
import posixpath
import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

from w2vcli.corpus.reading import Reading
from w2vcli.formats.atomic import suffix_of
from w2vcli.formats.recognition import archive_format, describes_data, is_binary_model, is_foreign, table_format

FORMAT_BY_SUFFIX = {
    **dict.fromkeys((".jsonl", ".ndjson", ".json"), "jsonl"),
    ".csv": "csv",
    ".tsv": "tsv",
    **dict.fromkeys((".parquet", ".parq", ".pq"), "parquet"),
    **dict.fromkeys((".arrow", ".arrows", ".feather", ".ipc"), "arrow"),
    **dict.fromkeys((".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"), "excel"),
}
ARCHIVE = "archive"
_TEXT = "text"
_CODE = "code"
_OTHER_JSON = "other JSON"  # a .json file that shows no records
_NO_CORPUS = "no corpus"
_MARKUP_SUFFIXES = ".md .markdown .mdx .rst .html .htm .org .tex .adoc"
_SUFFIXES = {
    _TEXT: f".txt .text {_MARKUP_SUFFIXES}",
    _CODE: ".py .ipynb .js .ts .css .c .h .cpp .java .go .rs .rb .php .sh .sql .yaml .yml .toml .ini .cfg .lock",
    _NO_CORPUS: ".png .jpg .jpeg .gif .svg .webp .ico .eps .pdf .rtf .doc .docx .ppt .pptx .odt .epub .msg .mp3 .mp4 "
    ".w2v .vec .crc .md5 .sha256",
    ARCHIVE: ".zip .tar .tgz .tbz2 .txz",
}
_KIND_BY_SUFFIX = FORMAT_BY_SUFFIX | {suffix: kind for kind, listed in _SUFFIXES.items() for suffix in listed.split()}
# What Hadoop, Spark, Office and Windows leave beside the files that they write.
_MARKER = re.compile(
    r"(.*/)?(_SUCCESS|_(common_)?metadata|_(started|committed)_\d+|_delta_log/.*|~\$[^/]*|Thumbs\.db|desktop\.ini)"
)
_BACKUP = re.compile(r".*(~|\.bak|\.orig)|(.*/)?#[^/]*#", re.IGNORECASE)  # as editors and `patch` leave them
_INSTALLED = re.compile(r"(.*/)?node_modules/.*")
_JSON_OBJECT = re.compile(rb'(\xef\xbb\xbf)?\s*\{\s*"[^"]*"\s*:')
_JSON_LINES = re.compile(rb"(\xef\xbb\xbf)?\s*\{[^\n]*\}\s*\n\{")
_ONE_OF_A_SERIES = re.compile(r"(.*/)?(?!readme)[a-z]+[-_.]\w+\.txt", re.IGNORECASE)  # notice_12.txt is data
_BUILD_FILE = re.compile(r"(.*/)?(requirements[-\w]*\.txt|CMakeLists\.txt|Makefile|Dockerfile)")
_CODE_FILES_PER_TEXT = 5  # a manual has a few scripts and styles; with more than this, a folder is a program
_UTF16_MARKS = (b"\xff\xfe", b"\xfe\xff")


class Candidate(NamedTuple):
    name: str  # its path within the folder or archive
    size: int
    head: Callable[[], bytes]  # reads its first bytes


def _kind_of_json(head: bytes, reading: Reading) -> str:
    text_field = re.escape(reading.text_field.encode())
    has_text = re.search(rb'"%b"\s*:\s*["\[]' % text_field, head, re.IGNORECASE)
    return "jsonl" if has_text or _JSON_LINES.match(head) else _OTHER_JSON


def _kind_of_content(head: bytes, reading: Reading) -> str:
    if table := table_format(head):
        return table
    if archive_format(head):
        return ARCHIVE
    if is_foreign(head) or is_binary_model(head):
        return _NO_CORPUS
    if "\0" in head.decode(reading.encoding, "replace") and not head.startswith(_UTF16_MARKS):
        return _NO_CORPUS
    is_records = _JSON_OBJECT.match(head) and _kind_of_json(head, reading) == "jsonl"
    return "jsonl" if is_records else _TEXT


def kind_of(file: Candidate, reading: Reading) -> str:
    """By its name, or else by its first bytes."""
    suffix = suffix_of(file.name)
    if any(pattern.fullmatch(file.name) for pattern in (_MARKER, _BACKUP, _INSTALLED)):
        return _NO_CORPUS
    if _BUILD_FILE.fullmatch(file.name):
        return _CODE
    if suffix == ".json":
        return _OTHER_JSON if describes_data(file.name) else _kind_of_json(file.head(), reading)
    return _KIND_BY_SUFFIX.get(suffix) or _kind_of_content(file.head(), reading)


def _kinds_asked_for(reading: Reading) -> tuple[str, ...]:
    if reading.input_format in ("lines", "files", "fasttext"):
        return _TEXT, _CODE
    return (reading.input_format,)


def _without_helping_code(files: list[Candidate], kinds: dict[Candidate, str]) -> list[Candidate]:
    """Scripts and styles have no say beside prose, however large they are."""
    counts = collections.Counter(kinds[file] for file in files if file.size)
    if counts[_CODE] > _CODE_FILES_PER_TEXT * counts[_TEXT]:
        return files
    return [file for file in files if kinds[file] != _CODE]


def _main_kind(kinds: dict[Candidate, str], reading: Reading) -> str | None:
    """The kind with the largest share of the files and of the bytes, added up.

    So neither one large table among many notes prevails, nor a few notes beside one large table.
    """
    readable = [file for file, kind in kinds.items() if kind != _NO_CORPUS]
    readable = _without_helping_code(readable, kinds) or readable
    data = [file for file in readable if file.size and not describes_data(file.name)] or readable
    voters = [file for file in data if kinds[file] in _kinds_asked_for(reading)] or data
    total_size = max(sum(file.size for file in voters), 1)
    shares = collections.defaultdict[str, float](float)
    for file in voters:
        shares[kinds[file]] += 1 / len(voters) + file.size / total_size
    return max(shares, key=shares.__getitem__, default=None)


def _without_descriptions(texts: list[Candidate]) -> list[Candidate]:
    """A README or a licence describes plain text beside it, but among notes in a markup language it is one of them."""
    data = [file for file in texts if not describes_data(file.name) or _ONE_OF_A_SERIES.fullmatch(file.name)]
    has_notes = any(suffix_of(file.name) in _MARKUP_SUFFIXES.split() for file in data)
    has_data = any(file.size for file in data)
    return data if has_data and not has_notes else texts


def of_main_kind(files: Sequence[Candidate], reading: Reading) -> list[Candidate]:
    kinds = {file: kind_of(file, reading) for file in files}
    main_kind = _main_kind(kinds, reading)
    chosen = [file for file in files if kinds[file] == main_kind]
    if main_kind == _OTHER_JSON:
        return [file for file in chosen if not describes_data(file.name)] or chosen
    return _without_descriptions(chosen) if main_kind == _TEXT else chosen


def of_text_kind(files: Sequence[Candidate], reading: Reading) -> list[Candidate]:
    return _without_descriptions([file for file in files if kind_of(file, reading) == _TEXT])


def _matches(name: str, pattern: str) -> bool:
    """The pattern may leave out any folders at the start. `**/` stands for any folders, or for none."""
    pattern = pattern.removeprefix("./")
    spellings = {pattern, pattern.replace("**/", "")}
    return any(fnmatch.fnmatchcase(f"/{name}", f"*/{spelling}") for spelling in spellings)


def matching(files: Sequence[Candidate], pattern: str, reading: Reading) -> list[Candidate]:
    """A pattern for all of a folder, such as `train/*`, takes the files of that folder's kind."""
    matched = [file for file in files if _matches(file.name, pattern)]
    folder, last_part = posixpath.split(pattern)
    return of_main_kind(matched, reading) if folder and last_part in ("*", "**") else matched
