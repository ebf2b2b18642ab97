"""Each kernel's arithmetic against NumPy's float32 matrix product, as compiled for this CPU and for AVX2.

python benchmarks/kernels.py

Only one epoch is timed. A multiply-add counts as two operations, and an input meets a target row three times: for
their dot product and for each one's update.
"""

import json
import sys
import time
import timeit

import numpy as np
from harness import AVX2, WORK, data, heading, measure, row, training_of, word_corpus

from w2vcli.kernels.block_sgd import RUN
from w2vcli.kernels.block_step import HEIGHT
from w2vcli.training.prediction.block_learner import noise_rows
from w2vcli.training.prediction.cbow_learner import context_noise_rows
from w2vcli.training.prediction.skipgram_learner import band_reach, skipgram_noise_rows

SUBSAMPLED = {"sample": 1e-3, "epochs": 2}
KERNELS = {
    "sgns": ("sgns", SUBSAMPLED),
    "sgns, d = 300": ("sgns", SUBSAMPLED | {"dim": 300}),
    "sgns, pair": ("sgns", SUBSAMPLED | {"negatives_per": "pair"}),
    "sgns, hs": ("sgns", SUBSAMPLED | {"loss": "hs"}),
    "cbow": ("cbow", SUBSAMPLED),
    "pv-dbow": ("pv-dbow", SUBSAMPLED | {"epochs": 3, "tokenizer": "words"}),
    "glove": ("glove", {"epochs": 2}),
    "cbow, softmax, V = 10,000": ("cbow", SUBSAMPLED | {"loss": "softmax", "max_vocab": 10_000, "min_count": 1}),
    "docmodel": ("docmodel", {"epochs": 2, "tokenizer": "words"}),
}
PAIR_OPERATIONS = 6  # for each dimension of an input and a target row: three multiply-adds
GLOVE_OPERATIONS = 2 + 2 * 6  # a dot product; then for each side a step, its scaling, and its square
MATRIX_SIZE = 2000


def pairs_per_prediction(network):
    if network.settings.negatives_per != "block":
        return network.output_layer.terms
    # A block scores fewer noise words, and some pairs that weigh nothing.
    inputs = network.inputs
    if not inputs.window:
        return 1 + noise_rows(network) / RUN
    if inputs.combine:
        return 1 + context_noise_rows(network)
    return (HEIGHT + 2 * band_reach(inputs) + skipgram_noise_rows(network)) / inputs.predictions


def operations(trainer, predictions):
    """The floating-point operations of an epoch."""
    settings = trainer.settings
    if settings.model == "glove":
        return GLOVE_OPERATIONS * predictions * settings.dim
    if settings.model == "docmodel":
        pairs = trainer.units * trainer.languages[0].vocabulary.size
    else:
        pairs = predictions * pairs_per_prediction(trainer.network)
    return PAIR_OPERATIONS * pairs * settings.dim


def corpus_for(model, options):
    if model in ("docmodel", "pv-dbow"):
        return data("documents/20news-train.jsonl.xz")
    characters = 1_500_000 if options.get("loss") == "softmax" else 30_000_000
    return (WORK / word_corpus()).read_text()[:characters].split("\n")


def kernel_rate(name):
    """GFLOP/s in the last epoch, since the first may compile."""
    model, options = KERNELS[name]
    ended = []
    with training_of(corpus_for(model, options), model, **options) as training:
        training.train_epochs(until=options["epochs"] - 1)
        began = time.perf_counter()
        training.train_epochs(on_epoch=ended.append)
        seconds = time.perf_counter() - began
        return operations(training._trainer, ended[-1].predictions) / seconds / 1e9


def peak():
    """GFLOP/s of NumPy's matrix product."""
    matrix = np.ones((MATRIX_SIZE, MATRIX_SIZE), np.float32)
    seconds = min(timeit.repeat(lambda: matrix @ matrix, number=1, repeat=10))
    return 2 * MATRIX_SIZE**3 / seconds / 1e9


def in_new_process(name, **environment):
    measure(f"{sys.executable} {__file__} '{name}' > rate.json", **environment)
    return json.loads((WORK / "rate.json").read_text())


def main():
    heading("kernel", "GFLOP/s", "share of the matrix product", "AVX2, against that")
    best = in_new_process("peak")
    row("NumPy's matrix product", f"{best:.0f}", "", "")
    for name in KERNELS:
        native = in_new_process(name, OPENBLAS_NUM_THREADS="1")
        narrow = in_new_process(name, OPENBLAS_NUM_THREADS="1", **AVX2)
        row(name, f"{native:.0f}", f"{native / best:.0%}", f"{narrow / native:.0%}")


if __name__ == "__main__":
    if len(sys.argv) > 1:
        print(peak() if sys.argv[1] == "peak" else kernel_rate(sys.argv[1]))
    else:
        main()
