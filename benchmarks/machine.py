"""This machine in two short tables, to paste into a report: skip-gram by threads, with each stage's share of the time,
and the share of one thread's run that more threads do not shorten.

python benchmarks/machine.py
"""

import gc
import json
import os
import sys
import time

from harness import THREADS, WORK, heading, measure, row, training_of, warm_text, word_corpus

SETTINGS = {"window": 5, "sample": 1e-3, "lr": 0.025, "vectors": "input"}
STAGES = ("start-up", "reading", "weights", "epochs", "writing")
RUNS = 3  # of which each stage's quickest counts, since the short stages vary a good deal


def time_stages(corpus, threads):
    """Train in this process, which starts and ends as the executable does. The later stages' seconds go to a file."""
    from w2vcli.cli.options import start_blas_with_one_thread
    from w2vcli.cli.start import GC_THRESHOLD

    gc.set_threshold(GC_THRESHOLD)
    start_blas_with_one_thread()
    if threads == 1:  # or a second core would read the file for it
        os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
    training = training_of(corpus, "sgns", threads=threads, **SETTINGS)

    def write():
        training.result().save("stages.w2v")

    seconds = []
    for stage in (training.build_vocabulary, training.initialise_weights, training.train_epochs, write):
        began = time.perf_counter()
        stage()
        seconds.append(time.perf_counter() - began)
    (WORK / "stages.json").write_text(json.dumps(seconds))
    os._exit(0)


def seconds_by_stage(corpus, threads):
    """Train in a new process. What its stages leave of its whole time is the start-up."""
    whole = measure(f"{sys.executable} {__file__} {corpus} {threads}").seconds
    later_stages = json.loads((WORK / "stages.json").read_text())
    return [whole - sum(later_stages), *later_stages]


def quickest_stages(corpus, threads):
    runs = [seconds_by_stage(corpus, threads) for _ in range(RUNS)]
    return dict(zip(STAGES, map(min, zip(*runs))))


def unspread_seconds(alone, together, threads):
    """By Amdahl's law, a stage that takes `alone` seconds on one thread takes s + (alone - s) / threads. This is s."""
    seconds = (threads * together - alone) / (threads - 1)
    return min(max(seconds, 0), alone)


def print_unspread(alone, together, threads):
    """The epochs are left out: what they lose on more threads is traffic between caches, not work on one thread."""
    unspread = {stage: unspread_seconds(alone[stage], together[stage], threads) for stage in STAGES}
    del unspread["epochs"]
    whole = sum(alone.values())
    heading("cannot be spread", "all", *unspread)
    figures = [sum(unspread.values()), *unspread.values()]
    row("seconds", *(f"{seconds:.2f}" for seconds in figures))
    row("of one thread's run", *(f"{seconds / whole:.1%}" for seconds in figures))


def main():
    from llvmlite import binding

    from w2vcli.kernels.jit import LANES

    corpus = word_corpus()
    seconds_by_stage(warm_text(), 1)
    machine = f"{binding.get_host_cpu_name()}, {THREADS} cores, {LANES} lanes"
    heading(f"threads on {machine}", "seconds", "times faster", *STAGES)
    powers_of_two = [2**power for power in range(THREADS.bit_length())]
    by_threads = {}
    for threads in sorted({THREADS, *powers_of_two}):
        stages = quickest_stages(corpus, threads)
        by_threads[threads] = stages
        whole = sum(stages.values())
        baseline = sum(by_threads[1].values())
        shares = [f"{seconds / whole:.0%}" for seconds in stages.values()]
        row(threads, f"{whole:.1f}", f"{baseline / whole:.1f}", *shares)
    if THREADS > 1:
        print_unspread(by_threads[1], by_threads[THREADS], THREADS)


if __name__ == "__main__":
    if len(sys.argv) > 1:
        time_stages(sys.argv[1], int(sys.argv[2]))
    else:
        main()
