"""The whole job of `w2vcli index`: open MODEL, make or change a collection, and save it without losing another."""

import contextlib
import dataclasses
import os
import shlex
from collections.abc import Iterator

import filelock

from w2vcli.corpus.sources import paths_of
from w2vcli.files.collections import collection_of, has_words
from w2vcli.files.opening import AnyModel, encoder_of, open_model
from w2vcli.formats.atomic import check_outputs, holds_collection
from w2vcli.formats.decoding import Decoding
from w2vcli.formats.streams import read_lines
from w2vcli.formats.vector_files import vector_format
from w2vcli.runtime import report, system
from w2vcli.runtime.errors import DataError, UsageError
from w2vcli.search.changes import IndexRequest, parted_source, with_peeked_pipes, with_prose_of_known_folders
from w2vcli.search.collection import Collection
from w2vcli.search.indexing import is_same_model
from w2vcli.search.job import changed_collection, new_collection
from w2vcli.vectors.loading import ModelFile

_LOCK_NAME_CHARACTERS = 40  # of the output's name, so that the lock's is never too long for the file system


def requested_collection(model: AnyModel | None, request: IndexRequest) -> Collection:
    """A new collection. If the model is one, it is left as it is. With none, the collection trains its own."""
    request = with_peeked_pipes(request)
    if model is None:
        if request.removed:
            raise UsageError("--remove needs the collection to remove from; give it as MODEL")
        return new_collection(None, request)
    name = model.origin.name
    if not has_words(model):
        raise DataError(f"{name}: holds the vectors of documents, and no model; give the model that made them")
    if isinstance(model, Collection) and model.has_text:
        old, _ = model.stored_documents()
        return changed_collection(model, with_prose_of_known_folders(request, old))
    if request.removed or request.source is None:
        raise UsageError(f"{name}: is no collection, so there is nothing to remove; give a CORPUS")
    return new_collection(encoder_of(model), request)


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


def _would_be_lost(output: str, request: IndexRequest) -> UsageError:
    paths = request.given_paths
    added = shlex.quote(paths[0]) if len(paths) == 1 else "CORPUS"
    return UsageError(
        f"{output}: is a collection, whose documents would be lost. To add to it, run "
        f"`w2vcli index {shlex.quote(output)} {added} -o {shlex.quote(output)}`; to replace it, give --overwrite"
    )


def _has_model(collection: Collection, model: AnyModel) -> bool:
    """Whether it was made with this model. A MODEL that is a collection also brings documents, so it never counts."""
    old, _ = collection.stored_documents()
    if old.records.has_own_model or not has_words(model):
        return False
    if isinstance(model, Collection) and model.has_text:
        return False
    return is_same_model(collection.encoder, encoder_of(model))


def _collection_to_update(output: str, request: IndexRequest, model: ModelFile | AnyModel | None) -> Collection:
    """Only sections are taken, since other documents would be added once more by every run."""
    collection = collection_of(open_model(ModelFile(output, mapped=system.REPLACES_MAPPED_FILES)))
    old, _ = collection.stored_documents()
    with report.speaking(False):  # the run itself gives the notice
        request = with_prose_of_known_folders(request, old)
    _, uncut = parted_source(request, old, trains=old.records.has_own_model)
    if uncut:
        raise _would_be_lost(output, request)
    if model is not None and not (request.source and _has_model(collection, open_model(model))):
        raise _would_be_lost(output, request)
    return collection


def _model_to_use(
    model: ModelFile | AnyModel | None, request: IndexRequest, output: str, overwrite: bool
) -> AnyModel | None:
    """A collection at the output is lost only with `overwrite`."""
    is_output = isinstance(model, ModelFile) and os.path.realpath(output) == os.path.realpath(model.path)
    in_place = is_output and holds_collection(output)
    if in_place and overwrite:
        raise UsageError(f"{output}: is changed in place, so there is no use for --overwrite; leave it out")
    if isinstance(model, ModelFile) and in_place:
        return open_model(dataclasses.replace(model, mapped=system.REPLACES_MAPPED_FILES))
    if isinstance(model, ModelFile):
        check_outputs([output], model.inputs(), replaces_collection=True)
    if holds_collection(output) and not overwrite:
        return _collection_to_update(output, request, model)
    return None if model is None else open_model(model)


def _ids_listed_in(path: str, decoding: Decoding) -> list[str]:
    return [line.strip() for _, line in read_lines(path, decoding) if line.strip()]


def index_file(
    model: ModelFile | AnyModel | None,
    request: IndexRequest,
    output: str,
    *,
    remove: str | None = None,
    overwrite: bool = False,
) -> Collection:
    """`remove` is a file of ids. The output may be the collection itself, which is then replaced at once."""
    if vector_format(output) != "w2v":
        raise UsageError(f"{output}: a collection has only the native format; name a .w2v file")
    if request.source is None and not remove and not request.removed:
        raise UsageError("give a CORPUS to add, or --remove")
    check_outputs([output], [remove, *paths_of(request.source or [])], replaces_collection=True)
    settings = dataclasses.replace(request.settings, output=output)
    request = with_peeked_pipes(dataclasses.replace(request, settings=settings))
    with contextlib.nullcontext() if system.is_stream(output) else _only_writer(output):
        opened = _model_to_use(model, request, output, overwrite)
        if remove:
            request = dataclasses.replace(request, removed=_ids_listed_in(remove, settings.reading))
        collection = requested_collection(opened, request)
        collection.save(output)
    report.notice(f"{output}: stores the text and fields of its documents, so whoever has the file can read them")
    return collection
