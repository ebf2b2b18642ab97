"""An LSTM over a document's word vectors, which stay fixed. Its mean state and its last state give the scores."""

import contextlib
from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from w2vcli.corpus.corpus import END
from w2vcli.runtime import report
from w2vcli.runtime.arrays import Array
from w2vcli.runtime.errors import import_extra
from w2vcli.training.inference import Texts

if TYPE_CHECKING:
    from torch import Tensor

LONGEST = 300  # known words read of a document
_HIDDEN, _BATCH, _RATE, _DROPOUT = 96, 32, 0.006, 0.15
_EPOCHS, _LEAST_STEPS = 5, 800
SCORING = ("head.weight", "head.bias")  # the parameters that the scores are in proportion to
ENOUGH_HELD = 60  # documents for calibration; a fit is slow, so only a tiny corpus holds out more than one part


def shapes(dimension: int, labels: int) -> dict[str, tuple[int, ...]]:
    gates = 4 * _HIDDEN
    own = {"lstm.weight_ih_l0": (gates, dimension), "lstm.weight_hh_l0": (gates, _HIDDEN), "lstm.bias_ih_l0": (gates,)}
    own |= {"lstm.bias_hh_l0": (gates,), "head.weight": (labels, 2 * _HIDDEN), "head.bias": (labels,)}
    return own | {"centre": (dimension,), "scale": (1,)}


def inputs(texts: Texts) -> Array:
    """For each document, the array of its known words."""
    documents = (
        part
        for batch in texts.corpus.whole_documents(1 << 20)
        for part in np.split(batch, np.flatnonzero(batch == END)[:-1] + 1)
    )
    sequences = [tokens[tokens >= 0][:LONGEST].copy() for tokens in documents]
    if empty := sum(not len(sequence) for sequence in sequences):
        report.notice(f"{report.counted(empty, 'document')} had no known word")
    return np.fromiter(sequences, object, len(sequences))


@contextlib.contextmanager
def _flushing_denormals() -> Iterator[None]:
    """Gradients that fade along a document would slow every step tenfold. The caller's arithmetic stays exact."""
    torch = import_extra("torch", "lstm")
    torch.set_flush_denormal(True)
    try:
        yield
    finally:
        torch.set_flush_denormal(False)


class _Network:
    def __init__(self, texts: Texts, labels: int, centre: Array, scale: Array) -> None:
        self.torch = torch = import_extra("torch", "lstm")
        torch.set_num_threads(texts.resources.pool.threads)
        self._vectors, self._centre, self._scale = texts.embedding.words[texts.language].store, centre, scale
        layers = {
            "lstm": torch.nn.LSTM(len(centre), _HIDDEN, batch_first=True),
            "head": torch.nn.Linear(2 * _HIDDEN, labels),
        }
        self.layers = torch.nn.ModuleDict(layers)

    def scores(self, sequences: list[Array], training: bool = False) -> "Tensor":
        """Padding follows a document's words, so it never reaches their states."""
        torch, lengths = self.torch, np.array([len(sequence) for sequence in sequences])
        present = np.arange(max(lengths.max(), 1)) < lengths[:, None]
        inputs = np.zeros((*present.shape, len(self._centre)), np.float32)
        inputs[present] = (self._vectors.rows(np.concatenate(sequences)) - self._centre) * self._scale
        states = self.layers["lstm"](torch.from_numpy(inputs))[0] * torch.from_numpy(present[:, :, None])
        mean = states.sum(1) / torch.from_numpy(np.maximum(lengths, 1).astype(np.float32))[:, None]
        last = states[torch.arange(len(sequences)), torch.from_numpy(np.maximum(lengths - 1, 0))]
        return self.layers["head"](torch.nn.functional.dropout(torch.cat([mean, last], 1), _DROPOUT, training))


def _batches(sequences: Array, generator: np.random.Generator) -> list[Array]:
    """Documents of like length go together, so that little is padding."""
    order = np.argsort([len(sequence) for sequence in sequences] * generator.uniform(1, 1.2, len(sequences)))
    return np.array_split(order, -(-len(order) // _BATCH))


@_flushing_denormals()
def fit(texts: Texts, sequences: Array, targets: Array, labels: int, seed: int, epochs: int | None) -> dict[str, Array]:
    torch = import_extra("torch", "lstm")
    torch.manual_seed(seed)
    generator = np.random.default_rng(seed)
    used = texts.embedding.words[texts.language].store.rows(np.unique(np.concatenate([[0], *sequences])))
    centre = used.mean(axis=0)
    scale = np.array([1 / ((used - centre).std() or 1)], np.float32)
    network, steps = _Network(texts, labels, centre, scale), -(-len(sequences) // _BATCH)
    epochs = epochs or min(max(_EPOCHS, -(-_LEAST_STEPS // steps)), 100)
    optimiser = torch.optim.AdamW(network.layers.parameters(), _RATE)
    with report.progress("training", epochs * len(sequences), " documents") as advance:
        for epoch in range(epochs):
            batches, total = _batches(sequences, generator), 0.0
            for step, which in enumerate(generator.permutation(steps)):
                rows = batches[which]
                optimiser.param_groups[0]["lr"] = _RATE * (1 - (epoch + step / steps) / epochs)
                loss = torch.nn.functional.cross_entropy(
                    network.scores([sequences[row] for row in rows], True), torch.from_numpy(targets[rows])
                )
                optimiser.zero_grad()
                loss.backward()
                torch.nn.utils.clip_grad_norm_(network.layers.parameters(), 1.0)
                optimiser.step()
                total += loss.item() * len(rows)
                advance(len(rows))
            report.notice(f"epoch {epoch + 1}/{epochs}  loss {total / len(sequences):.6f}")
    learnt = {name: value.numpy() for name, value in network.layers.state_dict().items()}
    return learnt | {"centre": centre, "scale": scale}


@_flushing_denormals()
def scores(texts: Texts, sequences: Array, parameters: dict[str, Array]) -> Array:
    network = _Network(texts, len(parameters["head.bias"]), parameters["centre"], parameters["scale"])
    network.layers.load_state_dict(
        {name: network.torch.tensor(parameters[name]) for name in network.layers.state_dict()}
    )
    found = np.empty((len(sequences), len(parameters["head.bias"])), np.float32)
    with network.torch.no_grad(), np.errstate(all="ignore"):
        for rows in _batches(sequences, np.random.default_rng(0)):
            found[rows] = network.scores([sequences[row] for row in rows]).numpy()
    return found
