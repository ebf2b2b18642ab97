"""A job on a toy corpus, which another process runs so that the job's kernels are in the cache when it needs them.

The toy corpus is made as ids, so the kernels that read text are left to the real job, which needs them first.
"""

import contextlib
import dataclasses
import functools
import pickle

import numpy as np

from w2vcli.corpus.catalog import Catalog
from w2vcli.corpus.corpus import END, Corpus
from w2vcli.corpus.loading import CorpusRequest
from w2vcli.corpus.reading import Reading
from w2vcli.corpus.sources import PythonDocuments
from w2vcli.corpus.tokenizers import WHITESPACE
from w2vcli.formats.scratch import Scratch
from w2vcli.formats.strings import Strings
from w2vcli.formats.vocabulary import Vocabulary
from w2vcli.runtime.arrays import Array
from w2vcli.runtime.resources import Compute
from w2vcli.training.choices import Choices
from w2vcli.training.compiling_ahead import JobOutline
from w2vcli.training.executors import Executor, LocalExecutor, LocalText
from w2vcli.training.job import Training
from w2vcli.training.models import model_type
from w2vcli.training.request import TrainingRequest
from w2vcli.training.summary import CorpusSummary

_WORDS = 200
_DOCUMENTS = 200
_DOCUMENT_WORDS = 20
_LABELS = 2
_THREADS = 2  # one thread would leave out the kernels that combine the work of several
# The rows are few and short. Only one epoch is run, but many are planned, since a short run copies no hot rows.
_TOY_SETTINGS = {"dim": 16, "epochs": 1000, "buckets": 1000}


def _toy_corpus(folder: str) -> Corpus:
    """Every word is equally frequent."""
    ids = np.random.default_rng(0).permutation(_DOCUMENTS * _DOCUMENT_WORDS) % _WORDS
    tokens = Scratch(folder, np.int32)
    tokens.append(np.column_stack([ids.reshape(_DOCUMENTS, -1), np.full(_DOCUMENTS, END)]).ravel())
    words = Strings.of(f"word{number}" for number in range(_WORDS))
    labels = Strings.of(f"label{number % _LABELS}" for number in range(_DOCUMENTS))
    vocabulary = Vocabulary(words, np.bincount(ids).astype(np.int64))
    return Corpus(tokens, vocabulary, Catalog(_DOCUMENTS, labels=labels), WHITESPACE, "the toy corpus")


class _ToyText(LocalText):
    def neighboured(self) -> Array:
        """The kernel that finds this out is one of the reader's."""
        return np.ones(_WORDS, np.bool_)


class _ToyExecutor(LocalExecutor):
    def read(self, request: CorpusRequest, whole_lines: bool = True) -> LocalText:
        return _ToyText(_toy_corpus(self._resources.folder), self._resources)


class _Rehearsal(Training):
    @functools.cached_property
    def _executor(self) -> Executor:
        return _ToyExecutor(self._resources)

    def _compiling_ahead(self) -> contextlib.AbstractContextManager[None]:
        return contextlib.nullcontext()


def _toy_choices(outline: JobOutline) -> Choices:
    """Without what refers to the real job's inputs."""
    choices = dataclasses.replace(
        outline.choices,
        min_count=None,
        max_vocab=None,
        has_init=False,
        freeze=None,
        min_label_count=None,
        tune=None,
        tune_k=None,
        tune_label=None,
    )
    settings = model_type(outline.model).settings(choices, CorpusSummary()).record()
    sizes = {name: value for name, value in _TOY_SETTINGS.items() if settings.get(name)}
    return dataclasses.replace(choices, **sizes)  # type: ignore[arg-type]


def rehearse(pickled_outline: bytes) -> None:
    outline: JobOutline = pickle.loads(pickled_outline)
    request = TrainingRequest(
        model=model_type(outline.model),
        choices=_toy_choices(outline),
        reading=Reading(tokenizer=WHITESPACE),
        compute=Compute(threads=_THREADS),
        sources={language: PythonDocuments([]) for language in outline.languages},
        imitates_tool=True,  # so that a model of nearly random vectors is not refused
    )
    _Rehearsal(request).run(on_epoch=lambda epoch: True)
