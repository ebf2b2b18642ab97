"""Skip-gram on several workers: its quality, its bytes and its CPU time, and an estimate for a large job.

python benchmarks/cluster.py [ray] [driver] [many] [labels] [estimate]
"""

import re
import sys
from pathlib import Path
from unittest import mock

import numpy as np
import psutil
from classifiers import SETS
from harness import W2VCLI, WORK, ask, data, heading, measure, run_cases, table, warm_text, word_corpus, word_quality

import w2vcli
from w2vcli.api.options import Options
from w2vcli.corpus.catalog import Catalog
from w2vcli.formats.strings import Strings
from w2vcli.formats.vocabulary import Vocabulary
from w2vcli.runtime.arrays import padded
from w2vcli.training.copies import exchange, replicas
from w2vcli.training.models import model_type
from w2vcli.training.prediction.distributed import Pace
from w2vcli.training.prediction.network import Network

SETTINGS = {"defaults": {}, "input vectors": {"window": 5, "sample": 1e-3, "vectors": "input"}}
EPOCHS = 5


def cpu_seconds(flags, corpus):
    """Of every process, so the machine must be idle otherwise."""

    def busy():
        return (times := psutil.cpu_times()).user + times.nice + times.system + times.softirq

    before = busy()
    measure(f"{W2VCLI} train --model sgns -o ray.w2v {corpus} {flags}")
    return busy() - before


def net_run(flags):
    """CPU seconds less those of the same run on a tiny corpus, and a worker's bytes in an epoch."""
    start = min(cpu_seconds(f"{flags} --sample 0", warm_text()) for _ in range(2))  # the first may compile
    seconds = cpu_seconds(flags, word_corpus()) - start
    said = re.search(r"([\d,]+) rounds; .* received (.*) (.)B", (WORK / "last.log").read_text())
    return seconds, said and int(said[1].replace(",", "")) * float(said[2]) * 1000 ** " KMG".index(said[3]) / EPOCHS


def on(workers):
    return f"--threads 1 --cluster local --workers {workers}"


def ray():
    heading("settings", "processes", "CPU seconds", "against one", "a worker's MB in an epoch", "quality")
    for name, settings in SETTINGS.items():
        flags = " ".join(f"--{key} {value}" for key, value in settings.items())
        alone = 0
        for label, more in (("one", ""), ("4 workers", on(4)), ("8 workers", on(8))):
            seconds, moved = net_run(f"{flags} {more}")
            alone = alone or seconds
            traffic = f"{moved / 1e6:.0f}" if moved else ""
            table([name, label, f"{seconds:.1f}", f"{seconds / alone:.2f}", traffic, word_quality("ray.w2v")])


def driver():
    """On the tests' stand-in for Ray, which sees every call's pickled bytes."""
    sys.path.append(str(Path(__file__).resolve().parent.parent))
    from tests.simulated_ray import simulated_ray

    with simulated_ray() as simulation:
        w2vcli.train(WORK / word_corpus(), cluster="local", workers=4, threads=1, epochs=1)
    scheduling = sum(simulation.driver_bytes[name] for name in ("meet", "rounds", "flush"))
    heading("an epoch on 4 workers: through the driver, bytes", "between the workers")
    table([f"{scheduling:,}", f"{simulation.worker_bytes['deliver']:,}"])


def many(workers=32):
    """In one process: `--deterministic`'s copies of the weights, on a cluster's schedule and without its rounding."""
    heading(f"{workers} simulated workers", "quality")
    as_cluster = {"_MOST_COPIES": workers, "_MOST_UPDATES": 2**62, "_ROUNDS": exchange.rounds_for(workers) / workers}
    rates = Network.update_rates
    with (
        mock.patch.multiple(replicas, longest_chunk=lambda network: 2**62, **as_cluster),
        mock.patch.object(Network, "update_rates", lambda network: rates(network, as_noise=False)),
    ):
        for name, settings in SETTINGS.items():
            w2vcli.train(
                WORK / word_corpus(), threads=workers, deterministic=True, output=WORK / "many.w2v", **settings
            )
            table([name, word_quality("many.w2v")])


def labels():
    heading("`supervised`, precision at 1", "one machine", "4 workers")
    for name, (pattern, flags) in SETS.items():
        scores = []
        for more in ("", on(4)):
            measure(
                f"{W2VCLI} train --model supervised {data(pattern.format('train'))} {' '.join(flags)} {more} -o c.w2v"
            )
            scores.append(ask("classify", "test", "c.w2v", data(pattern.format("test")), *flags)[0]["value"])
        table([name, *(f"{score:.1%}" for score in scores)])


def estimate(tokens=1e11, words=1_000_000, machines=32, cores=8, bytes_a_second=25e9 / 8):
    """The rounds and the rows that are due are those of the real schedule, for words of Zipf's distribution. The CPU
    time of a token and of an exchanged byte are measured here. No part of an exchange is taken to overlap another."""
    (alone, _), (together, moved) = net_run(""), net_run(on(4))
    per_token = alone / (EPOCHS * len((WORK / word_corpus()).read_bytes().split()))
    per_byte = max(together - alone, 0) / (4 * EPOCHS * moved)
    zipf = 1 / np.arange(1, words + 1)
    vocabulary = Vocabulary(Strings.of(map(str, range(words))), (tokens * zipf / zipf.sum()).astype(np.int64))
    model = model_type("sgns")
    network = model.network(settings := model.settings(Options({})), vocabulary, Catalog(), None)[0]
    rounds = Pace.of(network, tokens / machines, machines, cores).rounds
    schedule = exchange.ExchangeSchedule(network.change_rates(), tokens / rounds, rounds, machines, settings.lr)
    rows = sum(len(schedule.due(name, index)) for name in schedule.boosts for index in range(rounds))
    sent = 2 * rows * (padded(settings.dim) + 4) * (machines - 1) / machines  # as much is received
    parts = {
        "training": tokens * per_token / (machines * cores),
        "the exchange's CPU time": 2 * sent * per_byte / cores,
        "the network": sent / bytes_a_second,
    }
    heading("an epoch, estimated", "")
    table(
        [
            "measured: CPU time of a token, and of an exchanged byte",
            f"{per_token * 1e9:.0f} ns, {per_byte * 1e9:.2f} ns",
        ]
    )
    table(["rounds; what a worker sends in all", f"{rounds}; {sent / 1e9:.0f} GB"])
    table(*([name, f"{seconds:.0f} s"] for name, seconds in parts.items()))
    one = tokens * per_token / cores
    table(["one such machine", f"{one:.0f} s, or {one / sum(parts.values()):.1f} times as long"])


if __name__ == "__main__":
    run_cases([ray, driver, many, labels, estimate])
