"""A simulation of skip-gram on many cores, for a machine that has few.

python benchmarks/many_cores.py [contention] [quality]

`contention` replays the writes that T threads would make side by side, and counts those to a shared row that another
thread wrote last, within a millisecond: each of them moves the row between two cores' caches. `quality` lets T learners
take turns of one merge interval each, so that their copies of the hot rows are as stale as on T cores.
"""

import itertools
import time

import numpy as np
from harness import WORK, heading, run_cases, table, word_corpus, word_quality

from w2vcli.api.options import Options
from w2vcli.corpus.sources import source_of
from w2vcli.kernels.block_step import HEIGHT
from w2vcli.kernels.copies import MERGE_INTERVAL
from w2vcli.kernels.plan import GROUPS_END, INPUTS_END, PLACES
from w2vcli.kernels.planners import plan_windows
from w2vcli.training.job import Training
from w2vcli.training.prediction.chunks import new_learner, rate_at
from w2vcli.training.prediction.hot_rows import hot_rows_for
from w2vcli.training.prediction.learner import Chunk
from w2vcli.training.request import training_request
from w2vcli.training.seeding import seed_of

EQUAL = {"window": 5, "sample": 1e-3, "lr": 0.025, "vectors": "input", "threads": 1}
REPLAYED = 40_000  # tokens of each thread


def prepared(**options):
    training = Training(training_request(source_of(WORK / word_corpus()), "sgns", Options(EQUAL | options)))
    training.initialise_weights()
    return training, training._trainer, training.input.data.corpus.tokens


def window_writes(learner, chunk, seed):
    """The (position, address) of each write in the learner's own plans."""
    writes = []

    def record(plan, room, text, inputs, targets, work):
        position = 0
        while position < text.size:
            start, (position, steps, _) = position, plan_windows(plan, room, text, position, inputs, targets)
            ends, places = plan.steps[: steps + 1], np.linspace(start, position, steps, endpoint=False)
            rows = plan.targets[: ends[-1, GROUPS_END] * PLACES].reshape(-1, PLACES)[:, : targets.group]
            writes.append((np.repeat(places, np.diff(ends[:, INPUTS_END])), plan.inputs[: ends[-1, INPUTS_END]].copy()))
            writes.append((np.repeat(places, targets.group), rows.flatten()))
        return 0.0, 0

    learner._run = record
    learner.learn(chunk, seed, 0.0, 0.0)
    return writes


def block_writes(learner, chunk, seed):
    """The same for blocks, with the merges of hot rows."""
    learner.learn(chunk, seed, 0.0, 0.0)
    tables, (inputs, targets), size = learner._tables, learner._addresses[:, learner._margin :], learner._learnt
    starts = np.arange(0, size, HEIGHT)[:, None]
    band = starts + np.arange(-tables.window, HEIGHT + tables.window)
    noise = learner._noise[(starts // HEIGHT >> tables.reuse) * tables.noise + np.arange(tables.noise)]
    rows = np.hstack([inputs[starts + np.arange(HEIGHT)], targets[band], noise])
    writes, before = [(np.repeat(starts, rows.shape[1]), rows.ravel())], int(seed) >> 40
    for copies, turn in itertools.product(learner._copies, range(size // MERGE_INTERVAL)):
        for tier, (start, stop) in enumerate(itertools.pairwise(copies.tier_starts)):
            merged = (
                copies.rows.base + copies.rows.size * copies.order[start + (before + turn) % 2**tier : stop : 2**tier]
            )
            writes.append((np.full(len(merged), (turn + 1) * MERGE_INTERVAL), merged))
    return writes


def contended(trainer, tokens, threads, hot, writes_of):
    """For each word that is trained."""
    network, chunk = trainer.network, Chunk(tokens.read(0, REPLAYED))
    timed = new_learner(network, trainer.weights)
    timed.learn(chunk, seed_of(1), 0.0, 0.0)
    started = time.perf_counter()
    timed.learn(chunk, seed_of(2), 0.0, 0.0)
    word_seconds, columns, words = (time.perf_counter() - started) / (timed._learnt / 2), [], 0
    for thread in range(threads):
        learner, start = new_learner(network, trainer.weights, hot=hot), len(tokens) * thread // threads
        writes = writes_of(learner, Chunk(tokens.read(start, start + REPLAYED)), seed_of(thread))
        places, rows = map(np.concatenate, zip(*writes))
        shared = (
            sum((rows >= own.ctypes.data) & (rows < own.ctypes.data + own.nbytes) for own in trainer.weights.values())
            > 0
        )
        columns.append(
            ((places[shared] + thread / threads) * word_seconds, rows[shared], np.full(shared.sum(), thread))
        )
        words += learner._learnt
    times, rows, writers = map(np.concatenate, zip(*columns))
    order = np.lexsort((times, rows))
    return ((np.diff(rows[order]) == 0) & (np.diff(writers[order]) != 0) & (np.diff(times[order]) < 1e-3)).sum() / words


def contention():
    heading("simulated threads", "windows, no hot rows", "blocks, with hot rows", "ratio")
    (_, windows, tokens), (_, blocks, _) = prepared(negatives_per="window"), prepared()
    for threads in (32, 64):
        hot = hot_rows_for(blocks.network, threads, len(tokens) * blocks.settings.epochs)
        before, after = (
            contended(windows, tokens, threads, {}, window_writes),
            contended(blocks, tokens, threads, hot, block_writes),
        )
        table([threads, f"{before:.2f}", f"{after:.2f}", f"{after / before:.2f}"])


def quality(counts=(2, 64)):
    heading("simulated threads", "quality")
    for threads in counts:
        training, trainer, tokens = prepared()
        network, settings, chunks = trainer.network, trainer.settings, trainer.steps
        hot = hot_rows_for(network, threads, len(tokens) * settings.epochs)
        learners = [new_learner(network, trainer.weights, hot=hot) for _ in range(threads)]
        turns = int(len(tokens) / chunks * network.input_layer.kept.sum() / MERGE_INTERVAL)
        for epoch in range(settings.epochs):
            order = np.random.default_rng(epoch).permutation(chunks).tolist()
            for first in range(0, chunks, threads):
                spans = [
                    [len(tokens) * edge // chunks for edge in (own, own + 1)] for own in order[first : first + threads]
                ]
                pieces = [np.array_split(tokens.read(*span), turns) for span in spans]
                for turn, (thread, own) in itertools.product(range(turns), enumerate(pieces)):
                    rate = rate_at(settings, epoch, (first + thread + threads * turn / turns) / chunks)
                    learners[thread].learn(Chunk(own[turn]), seed_of(epoch, first + thread, turn), rate, rate)
        for learner in learners:
            learner.merge()
        training.result().save(str(WORK / "simulated.bin"), "binary")
        table([threads, word_quality("simulated.bin")])


if __name__ == "__main__":
    run_cases([contention, quality])
