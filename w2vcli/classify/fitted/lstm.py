"""An LSTM over a document's word vectors, which stay fixed. Its mean state and its last state give the scores.

`methods.py` has the interface.
"""

import contextlib
import math
from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from w2vcli.corpus.corpus import END
from w2vcli.runtime import report
from w2vcli.runtime.arrays import Array
from w2vcli.runtime.errors import DataError, import_extra
from w2vcli.vectors.store import VectorStore
from w2vcli.vectors.texts import Texts

if TYPE_CHECKING:
    from torch import Tensor
    from torch.optim import Optimizer

LIBRARY = ("torch", "lstm")
HAS_EPOCHS = True
SCALED = ("head.weight", "head.bias")
ENOUGH_HELD_OUT = 60  # a fit is slow, so only a tiny corpus holds out more than one part

_MOST_WORDS = 300  # known words that are read of a document
_STATE_SIZE = 96
_GATES = 4
_BATCH_DOCUMENTS = 32
_LEARNING_RATE = 0.006
_DROPOUT = 0.15
_LONGEST_GRADIENT = 1.0
_LENGTH_JITTER = 1.2  # lengths are multiplied by up to this before they are sorted, so that batches vary
_TOKENS_AT_ONCE = 1 << 20

# A small corpus gets more epochs, so that it has enough steps.
_FEWEST_EPOCHS = 5
_MOST_EPOCHS = 100
_FEWEST_STEPS = 800


def shapes(dimension: int, label_count: int) -> dict[str, tuple[int, ...]]:
    gate_rows = _GATES * _STATE_SIZE
    return {
        "lstm.weight_ih_l0": (gate_rows, dimension),
        "lstm.weight_hh_l0": (gate_rows, _STATE_SIZE),
        "lstm.bias_ih_l0": (gate_rows,),
        "lstm.bias_hh_l0": (gate_rows,),
        "head.weight": (label_count, 2 * _STATE_SIZE),
        "head.bias": (label_count,),
        "centre": (dimension,),
        "scale": (1,),
    }


def inputs(texts: Texts) -> Array:
    """For each document, the array of its known words' ids."""
    sequences = []
    for batch in texts.corpus.whole_documents(_TOKENS_AT_ONCE):
        starts = np.flatnonzero(batch == END)[:-1] + 1
        for tokens in np.split(batch, starts):
            sequences.append(tokens[tokens >= 0][:_MOST_WORDS].copy())
    return np.fromiter(sequences, object, len(sequences))


@contextlib.contextmanager
def _flushing_denormals() -> Iterator[None]:
    """Gradients that fade along a document would slow every step tenfold. The caller's arithmetic stays exact."""
    torch = import_extra(*LIBRARY)
    torch.set_flush_denormal(True)
    try:
        yield
    finally:
        torch.set_flush_denormal(False)


class _LstmNetwork:
    """It reads each word's vector v as (v - centre) × scale."""

    def __init__(self, vectors: VectorStore, label_count: int, threads: int, centre: Array, scale: Array) -> None:
        torch = import_extra(*LIBRARY)
        torch.set_num_threads(threads)
        self._torch = torch
        self._vectors = vectors
        self._centre = centre
        self._scale = scale
        lstm = torch.nn.LSTM(len(centre), _STATE_SIZE, batch_first=True)
        head = torch.nn.Linear(2 * _STATE_SIZE, label_count)
        self.layers = torch.nn.ModuleDict({"lstm": lstm, "head": head})

    def scores(self, sequences: Array, training: bool = False) -> "Tensor":
        """Padding follows a document's words, so it never reaches their states."""
        torch = self._torch
        lengths = np.array([len(sequence) for sequence in sequences])
        is_word = np.arange(max(lengths.max(), 1)) < lengths[:, None]
        vectors = np.zeros((*is_word.shape, len(self._centre)), np.float32)
        vectors[is_word] = (self._vectors.rows(np.concatenate(list(sequences))) - self._centre) * self._scale

        states, _ = self.layers["lstm"](torch.from_numpy(vectors))
        states = states * torch.from_numpy(is_word[:, :, None])
        divisors = np.maximum(lengths, 1).astype(np.float32)
        mean_state = states.sum(1) / torch.from_numpy(divisors)[:, None]
        last_state = states[torch.arange(len(sequences)), torch.from_numpy(np.maximum(lengths - 1, 0))]
        summary = torch.nn.functional.dropout(torch.cat([mean_state, last_state], 1), _DROPOUT, training)
        return self.layers["head"](summary)

    def learn(self, sequences: Array, targets: Array, optimiser: "Optimizer") -> float:
        """One step. Returns the mean loss."""
        torch = self._torch
        loss = torch.nn.functional.cross_entropy(self.scores(sequences, training=True), torch.from_numpy(targets))
        optimiser.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(self.layers.parameters(), _LONGEST_GRADIENT)
        optimiser.step()
        return loss.item()


def _batches(sequences: Array, generator: np.random.Generator) -> list[Array]:
    """Documents of like length go together, so that little is padding."""
    lengths = np.array([len(sequence) for sequence in sequences])
    order = np.argsort(lengths * generator.uniform(1, _LENGTH_JITTER, len(sequences)))
    return np.array_split(order, math.ceil(len(order) / _BATCH_DOCUMENTS))


def _standardisation(word_vectors: VectorStore, sequences: Array) -> dict[str, Array]:
    """The centre and the scale that give the vectors of these words a mean of 0 and a variance of 1."""
    rows = np.unique(np.concatenate([[0], *sequences]))  # never none
    vectors = word_vectors.rows(rows)
    centre = vectors.mean(axis=0)
    deviation = (vectors - centre).std() or 1
    return {"centre": centre, "scale": np.array([1 / deviation], np.float32)}


def _default_epochs(steps_per_epoch: int) -> int:
    epochs = math.ceil(_FEWEST_STEPS / steps_per_epoch)
    return min(max(epochs, _FEWEST_EPOCHS), _MOST_EPOCHS)


@_flushing_denormals()
def fit(
    texts: Texts, inputs: Array, targets: Array, *, label_count: int, seed: int, epochs: int | None
) -> dict[str, Array]:
    torch = import_extra(*LIBRARY)
    torch.manual_seed(seed)
    generator = np.random.default_rng(seed)
    vectors = texts.word_vectors()
    standardisation = _standardisation(vectors, inputs)
    network = _LstmNetwork(vectors, label_count, texts.resources.pool.threads, **standardisation)
    optimiser = torch.optim.AdamW(network.layers.parameters(), _LEARNING_RATE)
    steps = math.ceil(len(inputs) / _BATCH_DOCUMENTS)
    epochs = epochs or _default_epochs(steps)
    with report.progress("training", epochs * len(inputs), " documents") as advance:
        for epoch in range(epochs):
            batches = _batches(inputs, generator)
            loss = 0.0
            for step, batch in enumerate(generator.permutation(steps)):
                rows = batches[batch]
                optimiser.param_groups[0]["lr"] = _LEARNING_RATE * (1 - (epoch + step / steps) / epochs)
                loss += network.learn(inputs[rows], targets[rows], optimiser) * len(rows)
                advance(len(rows))
            if not math.isfinite(loss):
                raise DataError(f"training diverged in epoch {epoch + 1}; try another --seed, or --method linear")
            report.notice(f"epoch {epoch + 1}/{epochs}  loss {loss / len(inputs):.6f}")
    learnt = {name: value.numpy() for name, value in network.layers.state_dict().items()}
    return learnt | standardisation


@_flushing_denormals()
def scores(texts: Texts, inputs: Array, parameters: dict[str, Array]) -> Array:
    torch = import_extra(*LIBRARY)
    label_count = len(parameters["head.bias"])
    threads = texts.resources.pool.threads
    network = _LstmNetwork(texts.word_vectors(), label_count, threads, parameters["centre"], parameters["scale"])
    network.layers.load_state_dict({name: torch.tensor(parameters[name]) for name in network.layers.state_dict()})
    found = np.empty((len(inputs), label_count), np.float32)
    with torch.no_grad(), np.errstate(all="ignore"):  # the caller refuses what damaged weights give
        for rows in _batches(inputs, np.random.default_rng(0)):
            found[rows] = network.scores(inputs[rows]).numpy()
    return found
