"""From the flags of `w2vcli distill`, or the arguments of `w2vcli.distill`, to a model."""

import dataclasses
import os
import pathlib
import time

from w2vcli.api.arguments import Corpus, Path, optional_path, optional_source, options_of
from w2vcli.api.model import Model
from w2vcli.api.options import Options
from w2vcli.corpus.sources import Source, paths_of
from w2vcli.files.opening import save_model
from w2vcli.formats.atomic import check_outputs, keep_private
from w2vcli.formats.model_output import MODEL2VEC, check_model_output, model_format
from w2vcli.formats.privacy import Privacy
from w2vcli.runtime import report
from w2vcli.runtime.errors import UsageError, import_extra
from w2vcli.runtime.rules import READING_RULES, flag
from w2vcli.training.request import CheckpointRequest
from w2vcli.vectors.encoder import Encoder

_DEFAULT_SECONDS = 300.0
_DEFAULT_CHECKPOINT_SECONDS = 60.0
_OPTIONS = ("dim", "time", "seed", "format", "checkpoint", "checkpoint_every", "resume", "threads")


def _refuse_unused(options: Options, has_corpus: bool) -> None:
    for name in options:
        if name in ("resume", "checkpoint_every") and "checkpoint" not in options:
            raise UsageError(f"{flag(name)} needs --checkpoint")
        if name in ("tokenizer", "tag_field"):
            raise UsageError(f"distilling has no use for {flag(name)}; leave it out")
        if not has_corpus and (name in READING_RULES or name == "seed"):
            raise UsageError(f"{flag(name)} is for a CORPUS, and there is none; leave it out")


def _checkpoint(options: Options) -> CheckpointRequest | None:
    path = options.text("checkpoint")
    if not path:
        return None
    return CheckpointRequest(path, options.get("checkpoint_every", _DEFAULT_CHECKPOINT_SECONDS), "resume" in options)


def _format(output: str | None, options: Options) -> str:
    if output is None and "format" in options:
        raise UsageError("format is for an output, and there is none; leave it out")
    format = model_format(output, options.text("format")) if output else "w2v"
    if format not in ("w2v", MODEL2VEC):
        raise UsageError(
            f"{output}: the {format} format would lose the tokenizer; use a name such as out.w2v, and then "
            "`w2vcli convert` it"
        )
    return format


def _refuse_checkpoint_in(folder: str, checkpoint: str) -> None:
    if pathlib.Path(checkpoint).resolve().is_relative_to(pathlib.Path(folder).resolve()):
        raise UsageError(f"{folder}: is written whole, so --checkpoint cannot go there; name a file outside it")


def _files_of(teacher: str) -> list[str]:
    return [os.path.join(folder, name) for folder, _, names in os.walk(teacher) for name in names]


def distill_model(teacher: str, source: Source | None, output: str | None, options: Options) -> Encoder:
    """The model is also saved, if there is an `output`."""
    started = time.monotonic()
    _refuse_unused(options, source is not None)
    format = _format(output, options)
    corpus_inputs = [] if source is None else list(paths_of(source))
    inputs = [*corpus_inputs, *_files_of(teacher)]
    checkpoint_path = options.text("checkpoint")
    if output and checkpoint_path and format == MODEL2VEC:
        _refuse_checkpoint_in(output, checkpoint_path)
    check_outputs([checkpoint_path, output if format == "w2v" else None], inputs)
    if output:
        check_model_output(output, format, inputs)
    privacy = Privacy.of(inputs)
    keep_private([output, checkpoint_path], privacy)

    import_extra("tokenizers", "distill")
    import_extra("scipy.sparse", "distill")
    from w2vcli.training.distillation.job import Distillation, DistillRequest

    request = DistillRequest(
        teacher=teacher,
        source=source,
        reading=options.reading(),
        dimension=options.number("dim"),
        seconds=options.get("time", _DEFAULT_SECONDS),
        started=started,
        seed=options.get("seed", 1),
        threads=options.compute().thread_count,
        checkpoint=_checkpoint(options),
    )
    with Distillation(request) as distillation:
        encoder = distillation.run()
        encoder = dataclasses.replace(encoder, origin=encoder.origin.also_from(privacy))
        if output:
            save_model(encoder, output, format)
    return encoder


def distill(
    teacher: Path, corpus: Corpus | None = None, output: Path | None = None, *, quiet: bool = True, **options: object
) -> Model:
    """Static token vectors from a sentence-transformers model, which is `hf:OWNER/NAME` or a folder.

    With a corpus, they are fitted to the teacher's vectors of its sentences. With `output`, the model is also saved.
    The options are the flags of `w2vcli distill`, such as `dim=128` and `time=60`.
    """
    given = options_of(options, *_OPTIONS)
    with report.speaking(not quiet):
        return Model(distill_model(os.fspath(teacher), optional_source(corpus, given), optional_path(output), given))
