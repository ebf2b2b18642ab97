"""Each kernel's arithmetic against NumPy's float32 matrix product, as compiled for this CPU and for AVX2.

python benchmarks/kernels.py

Only the epoch loop is timed. A multiply-add counts as two operations, and an input meets a target row three times: for
their dot product and for each one's update.
"""

import json
import sys
import time

import numpy as np
from harness import WORK, data, heading, measure, table, word_corpus

from w2vcli.kernels.block_sgd import HEIGHT, RUN
from w2vcli.training.prediction.block_learner import noise_rows

AVX2 = {"NUMBA_CPU_NAME": "haswell", "NUMBA_CPU_FEATURES": "+avx,+avx2,+fma,+bmi,+bmi2"}
KERNELS = {
    "sgns": {},
    "sgns, d = 300": {"dim": 300},
    "sgns, pair": {"negatives_per": "pair"},
    "sgns, hs": {"loss": "hs"},
    "cbow": {"model": "cbow"},
    "pv-dbow": {"model": "pv-dbow", "epochs": 3},
    "glove": {"model": "glove", "epochs": 2},
    "cbow, softmax, V = 10,000": {"model": "cbow", "loss": "softmax", "max_vocab": 10_000},
    "docmodel": {"model": "docmodel"},
}


def operations(trainer, settings, predictions):
    if settings.model == "glove":  # a dot product; then for each side a step, its scaling, and its square
        return predictions * settings.dim * (2 + 2 * 6)
    if settings.model == "docmodel":
        return 6 * trainer.units * trainer.languages[0].vocabulary.size * settings.dim
    if settings.negatives_per == "block":  # it scores fewer noise words, and some pairs that weigh nothing
        inputs, noise = trainer.network.inputs, noise_rows(trainer.network)
        if inputs.combine:
            return 6 * predictions * (1 + noise / (1 if inputs.window else RUN)) * settings.dim
        return 6 * predictions / inputs.predictions * (HEIGHT + 2 * inputs.window + noise) * settings.dim
    return 6 * predictions * trainer.network.output_layer.terms * settings.dim


def rate(corpus, **options):
    """GFLOP/s in the epoch loop."""
    import w2vcli
    from w2vcli.training.loop import Loop

    rates, run_steps = [], Loop._run_steps

    def timed(loop, *arguments):
        began = time.perf_counter()
        run_steps(loop, *arguments)
        rates.append(operations(loop._trainer, loop.settings, loop._position.count) / (time.perf_counter() - began))

    Loop._run_steps = timed
    w2vcli.train(corpus, **options)
    Loop._run_steps = run_steps
    return max(rates) / 1e9  # the first epoch may have compiled


def peak():
    matrix, times = np.ones((2000, 2000), np.float32), []
    for _ in range(10):
        began = time.perf_counter()
        matrix @ matrix
        times.append(time.perf_counter() - began)
    return 2 * 2000**3 / min(times) / 1e9


def own_rate(name):
    options = {"epochs": 2} | KERNELS[name]
    if options.get("model") in ("docmodel", "pv-dbow"):
        options |= {"corpus": data("documents/20news-train.jsonl.xz"), "tokenizer": "words"}
    else:
        text = (WORK / word_corpus()).read_text()[: 1_500_000 if "max_vocab" in options else 30_000_000]
        options |= {"corpus": text.split("\n"), "min_count": 1 if "max_vocab" in options else 5}
    return rate(**options | ({} if options.get("model") in ("docmodel", "glove") else {"sample": 1e-3}))


def in_own_process(name, **environment):
    measure(f"{sys.executable} {__file__} '{name}' > rate.json", **environment)
    return json.loads((WORK / "rate.json").read_text())


def main():
    heading("kernel", "GFLOP/s", "share of the matrix product", "AVX2, against that")
    best = in_own_process("peak")
    table(["NumPy's matrix product", f"{best:.0f}", "", ""])
    for name in KERNELS:
        native, narrow = (in_own_process(name, OPENBLAS_NUM_THREADS="1", **own) for own in ({}, AVX2))
        table([name, f"{native:.0f}", f"{native / best:.0%}", f"{narrow / native:.0%}"])


if __name__ == "__main__":
    if len(sys.argv) > 1:
        print(peak() if sys.argv[1] == "peak" else own_rate(sys.argv[1]))
    else:
        main()
