"""This machine in one short table, to paste into a report: skip-gram by threads, and each stage's share of the time.

python benchmarks/machine.py
"""

import json
import sys
import time

from harness import THREADS, WORK, heading, measure, row, training_of, warm_text, word_corpus

SETTINGS = {"window": 5, "sample": 1e-3, "lr": 0.025, "vectors": "input"}
STAGES = ("start-up", "reading", "weights", "epochs", "writing")


def time_stages(corpus, threads):
    """Train in this process, and write the seconds of every stage but the start-up to a file."""
    training = training_of(corpus, "sgns", threads=threads, **SETTINGS)

    def write():
        training.result().save("stages.w2v")

    seconds = []
    for stage in (training.build_vocabulary, training.initialise_weights, training.train_epochs, write):
        began = time.perf_counter()
        stage()
        seconds.append(time.perf_counter() - began)
    (WORK / "stages.json").write_text(json.dumps(seconds))


def seconds_by_stage(corpus, threads):
    """Train in a new process. What its stages leave of its whole time is the start-up."""
    whole = measure(f"{sys.executable} {__file__} {corpus} {threads}").seconds
    later_stages = json.loads((WORK / "stages.json").read_text())
    return [whole - sum(later_stages), *later_stages]


def main():
    from llvmlite import binding

    from w2vcli.kernels.jit import LANES

    corpus = word_corpus()
    seconds_by_stage(warm_text(), 1)
    machine = f"{binding.get_host_cpu_name()}, {THREADS} cores, {LANES} lanes"
    heading(f"threads on {machine}", "seconds", "times faster", *STAGES)
    powers_of_two = [2**power for power in range(THREADS.bit_length())]
    baseline = None
    for threads in sorted({THREADS, *powers_of_two}):
        stages = seconds_by_stage(corpus, threads)
        whole = sum(stages)
        baseline = baseline or whole
        shares = [f"{stage / whole:.0%}" for stage in stages]
        row(threads, f"{whole:.1f}", f"{baseline / whole:.1f}", *shares)


if __name__ == "__main__":
    if len(sys.argv) > 1:
        time_stages(sys.argv[1], int(sys.argv[2]))
    else:
        main()
