"""The disk space that a training run needs for its model and its checkpoint, checked before the first epoch."""

import os

from w2vcli.formats.atomic import COMPRESSED
from w2vcli.formats.strings import Strings
from w2vcli.runtime import machine
from w2vcli.runtime.resources import scratch_folder
from w2vcli.runtime.system import is_stream
from w2vcli.training.data import TrainingData
from w2vcli.training.trainer import Trainer

_FLOAT_BYTES = 4
_TEXT_BYTES = 13.5  # of a number with nine digits, its leading zeros, its sign if it has one, and a space
_COMPRESSED_SHARE = 0.45  # of such text, which is left after compression
_SEPARATOR_BYTES = 2  # after a key, and after its vector, in another tool's format
_KEY_BYTES = 24  # beside a key in a native file: its offset, count, norm and place in the sorted order
_POSTING_BYTES = 8  # in a search index: a document's number, and how often it has the word
_TEXT_FORMATS = ("text", "glove", "projector", "csv")
_MEND = "lower --dim or --max-vocab, or write to another disk"


def _exported_bytes(words: Strings, dimension: int, output: str, format: str) -> int:
    number_bytes = _TEXT_BYTES if format in _TEXT_FORMATS else _FLOAT_BYTES
    if format in _TEXT_FORMATS and output.lower().endswith(COMPRESSED):
        number_bytes *= _COMPRESSED_SHARE
    return int(number_bytes * len(words) * dimension) + len(words.text) + _SEPARATOR_BYTES * len(words)


def model_bytes(trainer: Trainer, data: TrainingData, output: str, format: str, indexed: bool) -> int:
    """About how large the model's file will be."""
    words = data.vocabulary.words
    if format != "w2v":
        return _exported_bytes(words, trainer.settings.dim, output, format)
    size = _FLOAT_BYTES * trainer.stored_floats() + len(words.text) + _KEY_BYTES * len(words)
    if indexed:
        postings = sum(int(counts.offsets[-1]) for counts in data.word_counts().values())
        size += _POSTING_BYTES * postings
    return size


def _on_one_disk(first: str, second: str) -> bool:
    return os.stat(scratch_folder(first)).st_dev == os.stat(scratch_folder(second)).st_dev


def require_disk(output: str | None, model_size: int, checkpoint: str | None, checkpoint_size: int) -> None:
    """A file is written beside the one that it replaces, which gives its space back only afterwards.

    So a checkpoint of size S, in place of one of size E, takes S - E for good, and S more while it is replaced again.
    The model is written after the last checkpoint.
    """
    growth = 0
    if checkpoint:
        existing_size = os.path.getsize(checkpoint) if os.path.isfile(checkpoint) else 0
        growth = checkpoint_size - existing_size
        needed = checkpoint_size + max(growth, 0)
        machine.require_disk(scratch_folder(checkpoint), needed, "writing and replacing the checkpoint", _MEND)
    if not output or is_stream(output):
        return
    if checkpoint and not _on_one_disk(checkpoint, output):
        growth = 0
    what = "the model, with its checkpoint," if growth > 0 else "the model"
    machine.require_disk(scratch_folder(output), model_size + growth, what, _MEND)
