"""The disk space that a training run needs for its model and its checkpoint, checked before the first epoch."""

import os

from w2vcli.formats.atomic import COMPRESSED
from w2vcli.runtime import machine
from w2vcli.runtime.resources import scratch_folder
from w2vcli.runtime.system import is_stream
from w2vcli.training.inputs import TrainingInput
from w2vcli.training.trainer import Trainer

_TEXT_BYTES = 13.5  # of a number with nine digits, its leading zeros, its sign if it has one, and a space
_KEY_BYTES = 24  # beside a key in a native file: its offset, count, norm and place in the sorted order
_MEND = "lower --dim or --max-vocab, or write to another disk"


def model_bytes(trainer: Trainer, found: TrainingInput, output: str, format: str, indexed: bool) -> int:
    words = found.vocabulary.words
    if format != "w2v":
        is_text = format in ("text", "glove", "projector", "csv")
        number = _TEXT_BYTES * (0.45 if output.lower().endswith(COMPRESSED) else 1) if is_text else 4
        return int(number * len(words) * trainer.settings.dim) + len(words.text) + 2 * len(words)
    size = 4 * trainer.stored_floats() + len(words.text) + _KEY_BYTES * len(words)
    for language in (found.texts or found.data.bags) if indexed else ():
        size += 8 * int(found.bags(language).offsets[-1])
    return size


def require_disk(output: str | None, model: int, checkpoint: str | None, state: int) -> None:
    """A file is written beside the one that it replaces, which gives its space back only afterwards.

    So a checkpoint of size S, in place of one of size E, takes S - E for good, and S more while it is replaced again.
    The model is written after the last checkpoint.
    """
    kept = 0
    if checkpoint:
        kept = state - (os.path.getsize(checkpoint) if os.path.isfile(checkpoint) else 0)
        machine.require_disk(
            scratch_folder(checkpoint), state + max(kept, 0), "writing and replacing the checkpoint", _MEND
        )
    if output and not is_stream(output):
        shared = checkpoint and os.stat(scratch_folder(checkpoint)).st_dev == os.stat(scratch_folder(output)).st_dev
        what = "the model, with its checkpoint," if shared and kept > 0 else "the model"
        machine.require_disk(scratch_folder(output), model + (kept if shared else 0), what, _MEND)
