"""The whole job of `w2vcli index`: open MODEL, make or change a collection, and save it without losing another."""

import contextlib
import dataclasses
import os
import shlex
from collections.abc import Iterator, Sequence

import filelock

from w2vcli.corpus.sources import Source, paths_of
from w2vcli.files.collections import has_words
from w2vcli.files.opening import AnyModel, encoder_of, open_model
from w2vcli.formats.atomic import check_outputs, holds_collection
from w2vcli.formats.decoding import Decoding
from w2vcli.formats.privacy import Privacy
from w2vcli.formats.streams import read_lines
from w2vcli.formats.strings import Strings
from w2vcli.formats.vector_files import vector_format
from w2vcli.runtime import report
from w2vcli.runtime.errors import DataError, UsageError
from w2vcli.runtime.system import is_stream
from w2vcli.search.collection import Collection
from w2vcli.search.indexing import IndexSettings, change_collection, make_collection
from w2vcli.search.new_documents import read_new_documents
from w2vcli.search.reading import remembered_by
from w2vcli.search.records import KeyedRecords
from w2vcli.vectors.loading import ModelFile

_LOCK_NAME_CHARACTERS = 40  # of the output's name, so that the lock's is never too long for the file system


def indexed(model: AnyModel, source: Source | None, removed: Sequence[str], settings: IndexSettings) -> Collection:
    """A new collection. If the model is one, it is left as it is."""
    name = model.origin.name
    if not has_words(model):
        raise DataError(f"{name}: holds the vectors of documents, and no model; give the model that made them")
    encoder = encoder_of(model)
    encoder = dataclasses.replace(encoder, origin=encoder.origin.also_from(Privacy.of(paths_of(source or []))))
    if isinstance(model, Collection) and model.has_text:
        old, _ = model.stored_documents()
        if source is None:
            new = KeyedRecords(Strings.of([]), dataclasses.replace(old.records.emptied(), reading=remembered_by(old)))
        else:
            new = read_new_documents(
                source, settings.reading, title_field=settings.title_field, old=old, removed=set(removed)
            )
        return change_collection(dataclasses.replace(model, encoder=encoder), new, removed, settings)
    if removed or source is None:
        raise UsageError(f"{name}: is no collection, so there is nothing to remove; give a CORPUS")
    new = read_new_documents(source, settings.reading, title_field=settings.title_field, old=None, removed=set())
    return make_collection(encoder, new, settings)


@contextlib.contextmanager
def _only_writer(output: str) -> Iterator[None]:
    """Wait until no other run of `index` is writing this file."""
    folder, name = os.path.split(os.path.realpath(output))
    lock = filelock.FileLock(os.path.join(folder, f".{name[:_LOCK_NAME_CHARACTERS]}.lock"))
    try:
        lock.acquire(blocking=False)
    except filelock.Timeout:
        report.notice(f"{output}: another run is changing it; waiting for that to end")
        lock.acquire()
    try:
        yield
    finally:
        # A run that waits on the removed file starts over with a new one. On Windows, `release` removes it.
        with contextlib.suppress(OSError):
            os.unlink(lock.lock_file)
        lock.release()


def _check_replacing(output: str, source: Source | None, in_place: bool, overwrite: bool) -> None:
    if in_place and overwrite:
        raise UsageError(f"{output}: is changed in place, so there is no use for --overwrite; leave it out")
    if holds_collection(output) and not in_place and not overwrite:
        paths = paths_of(source or [])
        added = shlex.quote(paths[0]) if len(paths) == 1 else "CORPUS"
        raise UsageError(
            f"{output}: is a collection, whose documents would be lost. To add to it, run "
            f"`w2vcli index {shlex.quote(output)} {added} -o {shlex.quote(output)}`; to replace it, give --overwrite"
        )


def _ids_listed_in(path: str, decoding: Decoding) -> list[str]:
    return [line.strip() for _, line in read_lines(path, decoding) if line.strip()]


def index_file(
    model: ModelFile,
    source: Source | None,
    output: str,
    settings: IndexSettings,
    *,
    remove: str | None = None,
    overwrite: bool = False,
) -> None:
    """`remove` is a file of ids. The output may be the collection itself, which is then replaced at once."""
    if vector_format(output) != "w2v":
        raise UsageError(f"{output}: a collection has only the native format; name a .w2v file")
    if source is None and not remove:
        raise UsageError("give a CORPUS to add, or --remove")
    inputs = [remove, *paths_of(source or [])]
    check_outputs([output], inputs, replaces_collection=True)
    with contextlib.nullcontext() if is_stream(output) else _only_writer(output):
        is_model = os.path.realpath(output) == os.path.realpath(model.path)
        in_place = is_model and holds_collection(output)
        _check_replacing(output, source, in_place, overwrite)
        if not in_place:
            check_outputs([output], [*inputs, *model.inputs()], replaces_collection=True)
        removed = _ids_listed_in(remove, settings.reading) if remove else []
        collection = indexed(open_model(model), source, removed, dataclasses.replace(settings, output=output))
        collection.save(output)
    report.notice(f"{output}: stores the text and fields of its documents, so whoever has the file can read them")
