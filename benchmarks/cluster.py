"""Skip-gram on several workers: its quality, its bytes and its CPU time, and an estimate for a large job.

python benchmarks/cluster.py [ray] [driver] [many] [labels] [estimate]
"""

import re
import sys
from pathlib import Path
from typing import NamedTuple
from unittest import mock

import numpy as np
import psutil
from classifiers import SETS
from harness import W2VCLI, WORK, heading, measure, row, run_cases, warm_text, word_corpus, word_quality

import w2vcli
from w2vcli.formats.strings import Strings
from w2vcli.formats.vocabulary import Vocabulary
from w2vcli.runtime.arrays import padded
from w2vcli.training.choices import Choices
from w2vcli.training.copies import exchange
from w2vcli.training.models import model_type
from w2vcli.training.prediction import deterministic
from w2vcli.training.prediction.distributed import EpochPlan
from w2vcli.training.prediction.network import Network
from w2vcli.training.summary import CorpusSummary

SETTINGS = {"defaults": {}, "input vectors": {"window": 5, "sample": 1e-3, "vectors": "input"}}
EPOCHS = 5
UNITS = {"bytes": 1, "KB": 1e3, "MB": 1e6, "GB": 1e9}
SIMULATED_WORKERS = 32
UNLIMITED = 2**62

# The large job of the estimate.
TOKENS = 1e11
WORDS = 1_000_000
MACHINES = 32
CORES = 8
BYTES_PER_SECOND = 25e9 / 8
SCALE_BYTES = 4  # a changed row is sent as a byte for each number, and one float


class Cost(NamedTuple):
    cpu_seconds: float
    worker_bytes: float | None  # that one worker receives in an epoch


def busy_seconds():
    """The CPU time of every process so far, so the machine must be idle otherwise."""
    times = psutil.cpu_times()
    return times.user + times.nice + times.system + times.softirq


def cpu_seconds(flags, corpus):
    before = busy_seconds()
    measure(f"{W2VCLI} train --model sgns -o ray.w2v {corpus} {flags}")
    return busy_seconds() - before


def cost_of(flags):
    """The cost of a run, less the CPU time of the same run on a tiny corpus."""
    start_up = min(cpu_seconds(f"{flags} --sample 0", warm_text()) for _ in range(2))  # the first may compile
    seconds = cpu_seconds(flags, word_corpus()) - start_up
    report = re.search(r"([\d,]+) rounds; .* received (\S+) (\w+)", (WORK / "last.log").read_text())
    if report is None:
        return Cost(seconds, None)
    rounds, amount, unit = report.groups()
    return Cost(seconds, int(rounds.replace(",", "")) * float(amount) * UNITS[unit] / EPOCHS)


def on(workers):
    return f"--threads 1 --cluster local --workers {workers}"


def ray():
    heading("settings", "processes", "CPU seconds", "against one", "a worker's MB in an epoch", "quality")
    for name, settings in SETTINGS.items():
        flags = " ".join(f"--{key} {value}" for key, value in settings.items())
        alone = None
        for label, cluster_flags in (("one", ""), ("4 workers", on(4)), ("8 workers", on(8))):
            seconds, worker_bytes = cost_of(f"{flags} {cluster_flags}")
            alone = alone or seconds
            traffic = f"{worker_bytes / 1e6:.0f}" if worker_bytes else ""
            row(name, label, f"{seconds:.1f}", f"{seconds / alone:.2f}", traffic, word_quality("ray.w2v"))


def driver():
    """Count bytes on the tests' stand-in for Ray, which sees every call's pickled arguments and results."""
    sys.path.append(str(Path(__file__).resolve().parent.parent))
    from tests.simulated_ray import simulated_ray

    with simulated_ray() as simulation:
        w2vcli.train(WORK / word_corpus(), cluster="local", workers=4, threads=1, epochs=1)
    scheduling = sum(simulation.driver_bytes[name] for name in ("meet", "rounds", "flush"))
    heading("an epoch on 4 workers: through the driver, bytes", "between the workers")
    row(f"{scheduling:,}", f"{simulation.worker_bytes['deliver']:,}")


def many():
    """In one process: `--deterministic`'s copies of the weights, on a cluster's schedule and without its rounding."""
    heading(f"{SIMULATED_WORKERS} simulated workers", "quality")
    update_rates = Network.update_rates
    cluster_limits = mock.patch.multiple(
        deterministic,
        longest_chunk=lambda network: UNLIMITED,
        _MOST_COPIES=SIMULATED_WORKERS,
        _MOST_UPDATES=UNLIMITED,
        _ROUNDS=exchange.rounds_for(SIMULATED_WORKERS) / SIMULATED_WORKERS,
    )
    cluster_rates = mock.patch.object(Network, "update_rates", lambda network: update_rates(network, as_noise=False))
    corpus = WORK / word_corpus()
    with cluster_limits, cluster_rates:
        for name, settings in SETTINGS.items():
            w2vcli.train(corpus, threads=SIMULATED_WORKERS, deterministic=True, output=WORK / "many.w2v", **settings)
            row(name, word_quality("many.w2v"))


def labels():
    heading("`supervised`, precision at 1", "one machine", "4 workers")
    for name, labelled in SETS.items():
        scores = []
        for cluster_flags in ("", on(4)):
            measure(f"{labelled.training_command()} {cluster_flags} -o labels.w2v")
            scores.append(f"{labelled.precision('labels.w2v'):.1%}")
        row(name, *scores)


def large_network():
    """Skip-gram with its defaults, for words of Zipf's distribution."""
    zipf = 1 / np.arange(1, WORDS + 1)
    counts = (TOKENS * zipf / zipf.sum()).astype(np.int64)
    vocabulary = Vocabulary(Strings.of(map(str, range(WORDS))), counts)
    model = model_type("sgns")
    settings = model.settings(Choices(), CorpusSummary(known_tokens=int(counts.sum())))
    return Network.of(settings, model.inputs(settings), vocabulary)


def bytes_sent(network, rounds):
    """What a worker sends in an epoch on the real schedule: its changes, and its part of the combined ones."""
    schedule = exchange.ExchangeSchedule(
        network.change_rates(), round_tokens=TOKENS / rounds, rounds=rounds, workers=MACHINES, lr=network.settings.lr
    )
    rows = 0
    for name in schedule.boosts:
        rows += sum(len(schedule.due(name, number)) for number in range(rounds))
    row_bytes = padded(network.settings.dim) + SCALE_BYTES
    return 2 * rows * row_bytes * (MACHINES - 1) / MACHINES


def estimate():
    """The CPU time of a token and of an exchanged byte are measured here. No two parts are taken to overlap."""
    alone = cost_of("")
    together = cost_of(on(4))
    per_token = alone.cpu_seconds / (EPOCHS * len((WORK / word_corpus()).read_bytes().split()))
    per_byte = max(together.cpu_seconds - alone.cpu_seconds, 0) / (4 * EPOCHS * together.worker_bytes)

    network = large_network()
    rounds = EpochPlan.of(network, TOKENS / MACHINES, MACHINES, CORES).rounds
    sent = bytes_sent(network, rounds)
    parts = {
        "training": TOKENS * per_token / (MACHINES * CORES),
        "the exchange's CPU time": 2 * sent * per_byte / CORES,  # as much is received as is sent
        "the network": sent / BYTES_PER_SECOND,
    }
    one_machine = TOKENS * per_token / CORES

    heading("an epoch, estimated", "")
    row("measured: CPU time of a token, and of an exchanged byte", f"{per_token * 1e9:.0f} ns, {per_byte * 1e9:.2f} ns")
    row("rounds; what a worker sends in all", f"{rounds}; {sent / 1e9:.0f} GB")
    for name, seconds in parts.items():
        row(name, f"{seconds:.0f} s")
    row("one such machine", f"{one_machine:.0f} s, or {one_machine / sum(parts.values()):.1f} times as long")


if __name__ == "__main__":
    run_cases([ray, driver, many, labels, estimate])
