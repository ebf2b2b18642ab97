"""A folder of files as the output for a folder of files."""

import os
import stat
from collections.abc import Sequence
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from w2vcli.corpus.file_choice import FORMAT_BY_SUFFIX
from w2vcli.corpus.sources import Piece, PythonDocuments, Source, paths_of
from w2vcli.formats.atomic import stem_of, suffix_of
from w2vcli.formats.privacy import Privacy
from w2vcli.runtime.errors import DataError, shown
from w2vcli.runtime.system import is_stream


class Shard(NamedTuple):
    piece: Piece
    output: str


def _output_of(piece: Piece, folder: str) -> str:
    """An archive becomes a folder, and any workbook an .xlsx file."""
    name = PurePosixPath(piece.id)
    if name.is_absolute() or os.pardir in name.parts:
        raise DataError(f"{piece.name}: its name {shown(piece.id)} leads out of {folder}; write one file instead")
    output = os.path.join(folder, *name.parts)
    if FORMAT_BY_SUFFIX.get(suffix_of(output)) == "excel" and suffix_of(output) != ".xlsx":
        return stem_of(output) + ".xlsx"
    return output


def _make_folder(folder: Path, privacy: Privacy) -> None:
    """The names of files are as private as the files."""
    if not folder.is_dir():
        _make_folder(folder.parent, privacy)
        folder.mkdir(privacy.widest_mode(str(folder)) | stat.S_IRWXU, exist_ok=True)


def _refuse_folder(output: str) -> None:
    if os.path.isdir(output) or output.endswith((os.sep, "/")):
        raise DataError(
            f"{output}: is a folder, and only a folder gives a folder; give the folder that holds the corpus, "
            "with --include to choose its files, or the name of one file to write"
        )


def is_folder_output(paths: Sequence[str], source: Source, output: str) -> bool:
    """`paths` are the corpus as it was given. The output is a folder if one of those is, and if it has no suffix."""
    if isinstance(source, PythonDocuments) or is_stream(output) or not any(map(os.path.isdir, paths)):
        return False
    return os.path.isdir(output) or not os.path.splitext(output)[1]


def shard_outputs(paths: Sequence[str], source: Source, output: str) -> list[Shard] | None:
    """Where each file goes, with the folders made. None if `output` is one file."""
    if isinstance(source, PythonDocuments) or is_stream(output):
        return None
    if not is_folder_output(paths, source, output):
        _refuse_folder(output)
        return None
    target = Path(os.path.realpath(output))
    for folder in filter(os.path.isdir, paths):
        if target.is_relative_to(os.path.realpath(folder)):
            raise DataError(f"{output}: lies in the corpus {folder}, and would be read with it; choose another place")
    if target.exists() and not target.is_dir():
        raise DataError(f"{output}: is a file; give the name of a folder, or a name with a suffix such as .jsonl")
    if not target.parent.is_dir():
        raise DataError(
            f"{output}: cannot write in the folder {target.parent} (it does not exist); choose another place"
        )
    shards = [Shard(piece, _output_of(piece, output)) for piece in source]
    privacy = Privacy.of(paths_of(source))
    try:
        for parent in {Path(os.path.abspath(shard.output)).parent for shard in shards}:
            _make_folder(parent, privacy)
    except OSError as error:
        raise DataError(f"{error.filename}: could not be made ({error.strerror}); choose another place") from None
    return shards
