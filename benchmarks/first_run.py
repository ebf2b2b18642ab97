"""What an empty kernel cache adds to a run. Name some models, or none for skip-gram: python benchmarks/first_run.py"""

import sys
import tempfile

from harness import THREADS, W2VCLI, heading, measure, row, word_corpus

RUNS = 3


def first_and_second(command):
    """The seconds of a run with an empty cache, and of the next."""
    with tempfile.TemporaryDirectory() as cache:
        return [measure(command, NUMBA_CACHE_DIR=cache).seconds for _ in range(2)]


def main():
    corpus = word_corpus()
    heading(f"one epoch on {THREADS} cores", "first run, s", "later run, s", "added, s")
    for model in sys.argv[1:] or ["sgns"]:
        # Further epochs compile nothing, and would only add noise to the difference.
        command = f"{W2VCLI} train --model {model} {corpus} --epochs 1 -o first_run.w2v"
        pairs = [first_and_second(command) for _ in range(RUNS)]
        cold = min(first for first, _ in pairs)
        warm = min(second for _, second in pairs)
        row(model, f"{cold:.2f}", f"{warm:.2f}", f"{cold - warm:.2f}")


if __name__ == "__main__":
    main()
