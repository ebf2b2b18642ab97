"""This machine in one short table, to paste into a report: skip-gram by threads, and each stage's share of the time.

python benchmarks/machine.py
"""

import json
import sys
import time

from harness import THREADS, WORK, heading, measure, table, warm_text, word_corpus

STAGES = ("start-up", "reading", "weights", "epochs", "writing")


def timed_stages(corpus, threads):
    from w2vcli.api.options import Options
    from w2vcli.corpus.sources import source_of
    from w2vcli.training.job import training_for

    options = Options({"window": 5, "sample": 1e-3, "lr": 0.025, "vectors": "input", "threads": int(threads)})
    training, seconds = training_for(source_of(corpus), "sgns", "stages.w2v", options), []
    for stage in (
        training.build_vocabulary,
        training.initialise_weights,
        training.train_epochs,
        lambda: training.result().save("stages.w2v", "w2v"),
    ):
        began = time.perf_counter()
        stage()
        seconds.append(time.perf_counter() - began)
    (WORK / "stages.json").write_text(json.dumps(seconds))


def main():
    from llvmlite import binding

    from w2vcli.kernels.jit import LANES

    corpus, first = word_corpus(), None
    measure(f"{sys.executable} {__file__} {warm_text()} 1")
    heading(
        f"threads on {binding.get_host_cpu_name()}, {THREADS} cores, {LANES} lanes", "seconds", "times faster", *STAGES
    )
    for threads in sorted({THREADS, *(2**power for power in range(THREADS.bit_length()))}):
        whole = measure(f"{sys.executable} {__file__} {corpus} {threads}").seconds
        stages, first = json.loads((WORK / "stages.json").read_text()), first or whole
        table(
            [
                threads,
                f"{whole:.1f}",
                f"{first / whole:.1f}",
                *(f"{part / whole:.0%}" for part in (whole - sum(stages), *stages)),
            ]
        )


if __name__ == "__main__":
    timed_stages(*sys.argv[1:]) if sys.argv[1:] else main()
