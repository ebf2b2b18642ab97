"""Zip and tar archives, whose files are read in place."""

import abc
import contextlib
import functools
import os
import posixpath
import stat
import struct
import tarfile
import threading
import zipfile
from collections.abc import Generator, Iterator, Sequence
from pathlib import PurePath
from typing import IO, Any, NamedTuple

from w2vcli.formats.decompression import (
    BLOCK_BYTES,
    HEAD_BYTES,
    decompressed_blocks,
    explained_failures,
    file_of_blocks,
)
from w2vcli.formats.recognition import archive_format, describes_data
from w2vcli.runtime.errors import DataError

MOST_MEMBERS = 200_000  # the list of them is held in memory
MOST_EXPANSION = 200  # times the archive's size; text expands 3 to 10 times, and logs about 30
FREE_BYTES = 256 << 20  # to which any archive may expand
_IDLE_STREAMS = 3  # of a compressed tar, so that a look ahead does not send the reader back to the start
_READ_BYTES = 1 << 16
_NAMES_SHOWN = 8
_LOCAL_HEADER = struct.Struct("<26xHH")  # of a zip member; it ends with the lengths of the two fields that follow it
_ENCRYPTED = 0x1  # among a zip member's flags
_UTF8_NAME = 0x800
_ZIP_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED, zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA)


class Member(NamedTuple):
    """A file in an archive."""

    archive: "Archive"
    name: str  # its path within the archive
    size: int
    place: int  # its number in a zip, or the offset of its bytes in a tar

    @property
    def path(self) -> str:
        """As if the archive were a folder."""
        return f"{self.archive.path}/{self.name}"

    def blocks(self, size: int = BLOCK_BYTES) -> Generator[bytes, None, None]:
        """Its content, decompressed if it is itself a compressed file."""
        expanded = 0
        with contextlib.closing(self.archive.stored_blocks(self)) as stored:
            for block in decompressed_blocks(stored, self.path, size):
                expanded += len(block)
                self.archive.check_expansion(expanded)
                yield block


class Archive(abc.ABC):
    def __init__(self, path: str) -> None:
        self.path = path
        self._most_bytes = max(FREE_BYTES, MOST_EXPANSION * os.path.getsize(path))

    def __reduce__(self) -> tuple[Any, ...]:
        """A worker opens the file for itself."""
        return type(self), (self.path,)

    @abc.abstractmethod
    def members(self) -> list[Member]:
        """Its files, without links and hidden ones, in the order in which to read them."""

    @abc.abstractmethod
    def stored_blocks(self, member: Member) -> Generator[bytes, None, None]:
        """The bytes that unpacking the member would write."""

    @abc.abstractmethod
    def offset_of(self, member: Member) -> int | None:
        """Where the member's bytes lie in the archive's file, or None if the archive has compressed them."""

    def check_expansion(self, size: int) -> None:
        if size > self._most_bytes:
            raise DataError(
                f"{self.path}: expands past the limit of {MOST_EXPANSION} times its size; "
                "if you trust it, unpack it and give the folder"
            )

    def _check_count(self, count: int) -> None:
        if count > MOST_MEMBERS:
            raise DataError(f"{self.path}: has more than the limit of {MOST_MEMBERS:,} members; unpack it, or split it")


def _plain_name(stored_name: str) -> str:
    """A relative path with forward slashes, whatever wrote it."""
    return posixpath.normpath("/" + stored_name.replace("\\", "/")).lstrip("/")


def _is_hidden(name: str) -> bool:
    return any(part.startswith(".") or part == "__MACOSX" for part in name.split("/"))


def _name_in_zip(entry: zipfile.ZipInfo) -> str:
    """macOS and Info-ZIP write UTF-8 without the flag that says so."""
    if not entry.flag_bits & _UTF8_NAME:
        with contextlib.suppress(UnicodeError):
            return _plain_name(entry.filename.encode("cp437").decode())
    return _plain_name(entry.filename)


def _is_file_in_zip(entry: zipfile.ZipInfo) -> bool:
    unix_mode = entry.external_attr >> 16
    return not entry.filename.endswith(("/", "\\")) and not stat.S_ISLNK(unix_mode)


class _Zip(Archive):
    @functools.cached_property
    def _file(self) -> zipfile.ZipFile:
        try:
            return zipfile.ZipFile(self.path)
        except zipfile.BadZipFile:
            raise DataError(f"{self.path}: the zip archive is cut short or damaged; copy it again") from None

    def members(self) -> list[Member]:
        with explained_failures(self.path, "the zip archive"):
            entries = self._file.infolist()
        self._check_count(len(entries))
        self.check_expansion(sum(entry.file_size for entry in entries))
        members = {}
        for number, entry in enumerate(entries):
            name = _name_in_zip(entry)
            if _is_file_in_zip(entry) and not _is_hidden(name):
                members[name] = Member(self, name, entry.file_size, number)
        return sorted(members.values(), key=lambda member: member.name.split("/"))

    def stored_blocks(self, member: Member) -> Generator[bytes, None, None]:
        entry = self._file.infolist()[member.place]
        if entry.flag_bits & _ENCRYPTED:
            raise DataError(f"{member.path}: is encrypted; unpack the archive with its password, and give the folder")
        if entry.compress_type not in _ZIP_METHODS:
            raise DataError(
                f"{member.path}: is compressed by zip's method {entry.compress_type}, which Python cannot read; "
                "unpack the archive, and give the folder"
            )
        with explained_failures(member.path, "the zip archive"), self._file.open(entry) as file:
            while block := file.read(_READ_BYTES):
                yield block

    def offset_of(self, member: Member) -> int | None:
        entry = self._file.infolist()[member.place]
        if entry.compress_type != zipfile.ZIP_STORED:
            return None
        with explained_failures(member.path, "the zip archive"), open(self.path, "rb") as file:
            file.seek(entry.header_offset)
            name_length, extra_length = _LOCAL_HEADER.unpack(file.read(_LOCAL_HEADER.size))
            return file.tell() + name_length + extra_length


def _file_blocks(path: str) -> Generator[bytes, None, None]:
    with explained_failures(path), open(path, "rb") as file:
        while block := file.read(_READ_BYTES):
            yield block


class _ForwardStream:
    """A tar's decompressed bytes, as a file that seeks only forwards."""

    def __init__(self, path: str) -> None:
        self._file = file_of_blocks(decompressed_blocks(_file_blocks(path), path, _READ_BYTES))
        self._position = 0

    def tell(self) -> int:
        return self._position

    def read(self, size: int) -> bytes:
        if size > BLOCK_BYTES:  # only a header can ask for so much
            raise tarfile.ReadError(f"a header claims {size:,} bytes")
        data = self._file.read(size)
        self._position += len(data)
        return data

    def seek(self, position: int) -> None:
        while self._position < position and self.read(min(position - self._position, BLOCK_BYTES)):
            pass


class _CheckedHeader(tarfile.TarInfo):
    """`tarfile` takes a missing or damaged header for the archive's end, and would lose the members after it."""

    @classmethod
    def fromtarfile(cls, archive: tarfile.TarFile) -> "_CheckedHeader":
        try:
            return super().fromtarfile(archive)
        except tarfile.HeaderError as error:
            if isinstance(error, tarfile.EOFHeaderError):  # type: ignore[attr-defined]
                raise
            raise tarfile.ReadError(str(error)) from None


class _Tar(Archive):
    """Its members are read in the order in which they are stored, since a compressed stream cannot go back."""

    def __init__(self, path: str) -> None:
        super().__init__(path)
        self._is_plain = archive_format(next(_file_blocks(path), b"")) == "tar"
        self._idle: list[_ForwardStream] = []
        self._lock = threading.Lock()

    def members(self) -> list[Member]:
        members: dict[str, Member] = {}
        with explained_failures(self.path, "the tar archive"), self._stream_at(0) as stream:
            for entry in self._entries(stream):
                name = _plain_name(entry.name)
                if entry.isfile() and not _is_hidden(name):
                    members[name] = Member(self, name, entry.size, entry.offset_data)  # a later copy is an update
            if not self._is_plain:
                stream.seek(self._most_bytes)  # the checksum is at the end
        return sorted(members.values(), key=lambda member: member.place)

    def _entries(self, stream: IO[bytes]) -> Iterator[tarfile.TarInfo]:
        with tarfile.open(fileobj=stream, mode="r:", tarinfo=_CheckedHeader, errors="replace") as file:
            for count, entry in enumerate(file, 1):
                self._check_count(count)
                self.check_expansion(entry.offset_data + entry.size)
                if entry.issparse():
                    raise DataError(f"{self.path}: holds the sparse file {entry.name}; unpack it, and give the folder")
                yield entry

    def stored_blocks(self, member: Member) -> Generator[bytes, None, None]:
        with explained_failures(member.path, "the tar archive"), self._stream_at(member.place) as stream:
            left = member.size
            while left:
                block = stream.read(min(left, _READ_BYTES))
                if not block:
                    raise EOFError("it ends within this member")
                left -= len(block)
                yield block

    def offset_of(self, member: Member) -> int | None:
        return member.place if self._is_plain else None

    @contextlib.contextmanager
    def _stream_at(self, position: int) -> Iterator[Any]:
        if self._is_plain:
            with open(self.path, "rb") as file:
                file.seek(position)
                yield file
            return
        stream = self._nearest_stream(position)
        stream.seek(position)
        with contextlib.suppress(GeneratorExit):  # a reader that only looks at the start leaves the stream sound
            yield stream
        with self._lock:
            self._idle = [*self._idle, stream][-_IDLE_STREAMS:]

    def _nearest_stream(self, position: int) -> _ForwardStream:
        with self._lock:
            before = [stream for stream in self._idle if stream.tell() <= position]
            if not before:
                return _ForwardStream(self.path)
            nearest = max(before, key=_ForwardStream.tell)
            self._idle.remove(nearest)
            return nearest


def open_archive(path: str) -> Archive | None:
    """None unless the path is a regular file that holds a zip, or a tar, which may be compressed."""
    if path == "-" or not os.path.isfile(path):
        return None
    if archive_format(next(_file_blocks(path), b"")) == "zip":
        return _Zip(path)
    head = next(decompressed_blocks(_file_blocks(path), path, HEAD_BYTES), b"")
    return _Tar(path) if archive_format(head) == "tar" else None


def file_holding(path: str) -> str:
    """The archive, for a path such as `glove.zip/glove.50d.txt`. Any other path is its own file."""
    if os.path.exists(path):
        return path
    return next((str(parent) for parent in PurePath(path).parents if os.path.isfile(parent)), path)


def first_names(names: Sequence[str], most: int) -> str:
    """For a message."""
    first = ", ".join(names[:most])
    return f"{first}, ..." if len(names) > most else first


def _listed(members: list[Member]) -> str:
    return first_names([member.name for member in members], _NAMES_SHOWN)


def _only_member(archive: Archive) -> Member:
    members = archive.members()
    members = [member for member in members if not describes_data(member.name)] or members
    if not members:
        raise DataError(f"{archive.path}: the archive is empty, or has only hidden files")
    if len(members) > 1:
        raise DataError(
            f"{archive.path}: holds {len(members):,} files ({_listed(members)}), and one is needed here; "
            f"name it as {members[0].path}"
        )
    return members[0]


def member_at(path: str) -> Member | None:
    """The one file of the archive at `path`, or the file that a path through an archive names."""
    holder = file_holding(path)
    archive = open_archive(holder)
    if archive is None:
        return None
    if holder == path:
        return _only_member(archive)
    name = PurePath(path).relative_to(holder).as_posix()
    members = archive.members()
    for member in members:
        if member.name == name:
            return member
    raise DataError(f"{holder}: has no file {name}; it holds {_listed(members) or 'none'}")
