"""Workers that train apart: what the combining rule keeps of skip-gram's quality, and what Ray costs.

python benchmarks/cluster.py [rule] [ray]
"""

import re

from harness import W2VCLI, WORK, heading, measure, run_cases, table, warm_text, word_corpus, word_quality

import w2vcli
from w2vcli.training import exchange, replicas


class Unboosted(exchange.ExchangeSchedule):
    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.boosts = {name: boosts.clip(max=1) for name, boosts in self.boosts.items()}


def rule():
    """In one process, on `--deterministic`'s copies of the weights."""
    heading("workers", "rounds an epoch", "boost", "quality")
    corpus = WORK / word_corpus()
    replicas._MOST_COPIES, replicas._MOST_UPDATES = 2**62, 2**62  # as on a cluster
    replicas.longest_chunk = lambda network: 2**62  # which would shorten the rounds
    for workers in (2, 4, 8):
        rounds = exchange.rounds_for(workers)
        for own_rounds, boost in ((rounds, "yes"), (rounds, "no"), (rounds // 4, "yes")):
            replicas._ROUNDS = own_rounds // workers
            replicas.ExchangeSchedule = exchange.ExchangeSchedule if boost == "yes" else Unboosted
            w2vcli.train(corpus, threads=workers, deterministic=True, output=WORK / "rule.w2v")
            table([workers, own_rounds, boost, word_quality("rule.w2v")])


def ray():
    """Ray's start-up is the time of a run on a tiny corpus, less that of the same run without Ray."""
    heading("sgns", "seconds", "without Ray's start-up", "speed", "a worker's traffic in a round", "quality")
    line = f"{W2VCLI} train --model sgns -o ray.w2v"
    for flags in ("--threads 2", *(f"--cluster local --workers {count} --threads 1" for count in (2, 4, 8))):
        start = min(measure(f"{line} {warm_text()} {flags}").seconds for _ in range(2))  # the first may compile
        seconds = measure(f"{line} {word_corpus()} {flags}").seconds
        traffic = re.findall(r"sent and received (.*)", (WORK / "last.log").read_text())
        if not traffic:
            own_start, own_seconds = start, seconds
        net = seconds - start + own_start
        table(
            [
                f"`{flags}`",
                f"{seconds:.1f}",
                f"{net:.1f}",
                f"{own_seconds / net:.0%}",
                *(traffic or [""]),
                word_quality("ray.w2v"),
            ]
        )


if __name__ == "__main__":
    run_cases([rule, ray])
