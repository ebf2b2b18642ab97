"""The output of a job that writes a whole model, which is a file or a model2vec folder."""

import os
from collections.abc import Iterable

from w2vcli.formats.atomic import check_output_folder, check_outputs
from w2vcli.formats.hub import is_hub_name
from w2vcli.formats.privacy import Input
from w2vcli.formats.static_folder import CONFIG, MODULES, TENSORS, TOKENIZER, StaticFolder
from w2vcli.formats.vector_files import FORMATS, companion_path, vector_format
from w2vcli.runtime.errors import DataError, UsageError, shown

MODEL2VEC = "model2vec"
_FOLDER_FILES = {CONFIG, MODULES, TENSORS, TOKENIZER}


def model_format(path: str, chosen: str | None = None, classifier: bool = False) -> str:
    """As `vector_format`, with model2vec's folder among the choices."""
    if chosen not in (None, *FORMATS, MODEL2VEC):
        raise UsageError(f"--format must be one of {', '.join(FORMATS)}, {MODEL2VEC}, not {chosen!r}")
    if is_hub_name(path):
        raise UsageError(f"{path}: nothing is ever sent to the Hugging Face Hub; name an output on this machine")
    if chosen != MODEL2VEC:
        return vector_format(path, chosen, classifier)
    if path == "-":
        raise UsageError("the model2vec format is a folder, so it cannot go to stdout; name a folder")
    return MODEL2VEC


def _is_model2vec(folder: str) -> bool:
    try:
        return StaticFolder.named(folder).is_model2vec()
    except DataError:
        return False


def check_replaceable(folder: str) -> None:
    """A folder is replaced whole, so it must be empty, or a model2vec model and nothing else."""
    if not os.path.isdir(folder) or not (names := os.listdir(folder)):
        return
    if not _is_model2vec(folder):
        raise DataError(f"{folder}: is a folder that is no model2vec model, and would be lost; choose another name")
    if others := sorted(set(names) - _FOLDER_FILES):
        raise DataError(
            f"{folder}: holds {shown(others[0])} beside its model, and that would be lost; "
            "choose another name, or delete the folder first"
        )


def check_model_output(path: str, format: str, inputs: Iterable[Input], replaces_collection: bool = False) -> None:
    """`check_outputs` for all that the format writes."""
    if format == MODEL2VEC:
        check_output_folder(path, inputs)
        check_replaceable(path)
    else:
        check_outputs([path, companion_path(path, format)], inputs, replaces_collection)
