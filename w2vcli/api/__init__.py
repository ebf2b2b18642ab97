"""The Python interface: `load` and `train`, and the model that they return."""

import os

from w2vcli import report, system
from w2vcli.api.model import Corpus, Documents, Model, Path, options_of
from w2vcli.settings.options import Options
from w2vcli.settings.reading import Reading
from w2vcli.vectors.loading import ModelFile

__all__ = ["Documents", "Model", "load", "train"]


def load(path: Path, *, limit: int | None = None, lang: str | None = None, **reading: str) -> Model:
    """Open a model or any vector file. `reading` takes `encoding`, `errors` and `tokenizer`."""
    options = options_of(reading, limit=limit)
    # A program may keep a model while it writes a new one under the same name.
    file = ModelFile(os.fspath(path), Reading.of(options), options.number("limit"), mapped=system.REPLACES_MAPPED_FILES)
    return Model(file.open(), lang)


def train(
    corpus: Corpus | None = None,
    model: str = "sgns",
    *,
    output: Path | None = None,
    quiet: bool = True,
    **options: object,
) -> Model:
    """Train on a path, some `pathlib` paths, a data frame, or an iterable of strings, token lists or records.

    The corpus is read once.

    The options are the flags of `w2vcli train`, such as `min_count=2`. With `output`, the model is also saved.
    """
    from w2vcli.pipeline.train import train_model
    from w2vcli.text.sources import source_of

    source, path = None if corpus is None else source_of(corpus), os.fspath(output) if output else None
    with report.speaking(not quiet):
        return Model(train_model(source, model, path, Options(options)))
