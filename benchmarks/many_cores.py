"""A simulation of skip-gram on many cores, for a machine that has few.

python benchmarks/many_cores.py [contention] [quality]

`contention` replays the writes that T threads would make side by side, and counts those to a shared row that another
thread wrote last, within a millisecond: each of them moves the row between two cores' caches. `quality` lets T learners
take turns of one merge interval each, so that their copies of the hot rows are as stale as on T cores.
"""

import itertools
import time
from typing import NamedTuple

import numpy as np
from harness import WORK, heading, row, run_cases, training_of, word_corpus, word_quality

from w2vcli.files.opening import save_model
from w2vcli.kernels.block_step import HEIGHT
from w2vcli.kernels.copies import MERGE_INTERVAL
from w2vcli.kernels.plan import GROUPS_END, INPUTS_END, PLACES
from w2vcli.kernels.planners import plan_windows
from w2vcli.training.prediction.chunks import new_learner, rate_at
from w2vcli.training.prediction.hot_rows import hot_rows_for
from w2vcli.training.prediction.learner import Chunk
from w2vcli.training.seeding import seed_of

SETTINGS = {"window": 5, "sample": 1e-3, "lr": 0.025, "vectors": "input", "threads": 1}
REPLAYED = 40_000  # tokens of each thread
CACHED_SECONDS = 1e-3  # how long a row is taken to stay in its writer's cache


class Writes(NamedTuple):
    positions: np.ndarray  # in the thread's text
    addresses: np.ndarray  # of the rows


class Simulation:
    """A skip-gram run with its weights made, whose learners are driven from here."""

    def __init__(self, **options):
        self.training = training_of(WORK / word_corpus(), "sgns", **SETTINGS, **options)
        self.trainer = self.training._trainer
        self.tokens = self.training.data.corpus.tokens

    def hot_rows(self, threads):
        return hot_rows_for(self.trainer.network, threads, len(self.tokens) * self.trainer.settings.epochs)

    def learner(self, hot):
        return new_learner(self.trainer.network, self.trainer.weights, hot=hot)

    def is_shared(self, addresses):
        """Which addresses lie in the weights, and not in a thread's copies."""
        shared = np.zeros(len(addresses), bool)
        for matrix in self.trainer.weights.values():
            start = matrix.ctypes.data
            shared |= (addresses >= start) & (addresses < start + matrix.nbytes)
        return shared

    def seconds_per_word(self):
        learner = self.learner({})
        chunk = Chunk(self.tokens.read(0, REPLAYED))
        learner.learn(chunk, seed_of(1), 0.0, 0.0)  # compiles
        learnt_before = learner._learnt
        started = time.perf_counter()
        learner.learn(chunk, seed_of(2), 0.0, 0.0)
        return (time.perf_counter() - started) / (learner._learnt - learnt_before)


def window_writes(learner, chunk, seed):
    """The writes in a learner's plans, which are recorded in place of being run."""
    writes = []

    def record(plan, room, text, inputs, targets, work):
        start = 0
        while start < text.size:
            stop, steps, _ = plan_windows(plan, room, text, start, inputs, targets)
            positions = np.linspace(start, stop, steps, endpoint=False)
            input_ends = plan.steps[: steps + 1, INPUTS_END]
            groups = plan.targets[: plan.steps[steps, GROUPS_END] * PLACES].reshape(-1, PLACES)
            writes.append(Writes(np.repeat(positions, np.diff(input_ends)), plan.inputs[: input_ends[-1]].copy()))
            writes.append(Writes(np.repeat(positions, targets.group), groups[:, : targets.group].flatten()))
            start = stop
        return 0.0, 0

    learner._kernel = record
    learner.learn(chunk, seed, 0.0, 0.0)
    return writes


def merge_writes(copies, words, first_turn):
    """The writes with which a thread merges its copies of hot rows while it learns this many words."""
    for turn in range(words // MERGE_INTERVAL):
        for tier, (start, stop) in enumerate(itertools.pairwise(copies.tier_starts)):
            stride = 2**tier
            merged = copies.order[start + (first_turn + turn) % stride : stop : stride]
            positions = np.full(len(merged), (turn + 1) * MERGE_INTERVAL)
            yield Writes(positions, copies.rows.base + copies.rows.size * merged)


def block_writes(learner, chunk, seed):
    """The writes of a learner's blocks, and of its merges."""
    learner.learn(chunk, seed, 0.0, 0.0)
    tables = learner._tables
    starts = np.arange(0, learner._learnt, HEIGHT)[:, None]
    inputs = learner._input_addresses[learner._margin + starts + np.arange(HEIGHT)]
    band = learner._target_addresses[learner._margin + starts + np.arange(-tables.window, HEIGHT + tables.window)]
    noise_sets = (starts // HEIGHT) >> tables.reuse
    noise = learner._noise[noise_sets * tables.noise + np.arange(tables.noise)]
    addresses = np.hstack([inputs, band, noise])
    writes = [Writes(np.repeat(starts, addresses.shape[1]), addresses.ravel())]
    first_turn = int(seed) >> 40  # any number, so that the threads are not in step
    for copies in (learner._input_copies, learner._output_copies):
        writes += merge_writes(copies, learner._learnt, first_turn)
    return writes


def count_contended(times, addresses, writers):
    """The writes to a row that another thread has just written."""
    order = np.lexsort((times, addresses))
    same_row = np.diff(addresses[order]) == 0
    other_thread = np.diff(writers[order]) != 0
    soon = np.diff(times[order]) < CACHED_SECONDS
    return np.count_nonzero(same_row & other_thread & soon)


def contended_per_word(simulation, threads, hot, writes_of):
    word_seconds = simulation.seconds_per_word()
    times = []
    addresses = []
    writers = []
    words = 0
    for thread in range(threads):
        learner = simulation.learner(hot)
        start = len(simulation.tokens) * thread // threads
        chunk = Chunk(simulation.tokens.read(start, start + REPLAYED))
        for writes in writes_of(learner, chunk, seed_of(thread)):
            shared = simulation.is_shared(writes.addresses)
            times.append((writes.positions[shared] + thread / threads) * word_seconds)
            addresses.append(writes.addresses[shared])
            writers.append(np.full(shared.sum(), thread))
        words += learner._learnt
    return count_contended(np.concatenate(times), np.concatenate(addresses), np.concatenate(writers)) / words


def contention():
    heading("simulated threads", "windows, no hot rows", "blocks, with hot rows", "ratio")
    windows = Simulation(negatives_per="window")
    blocks = Simulation()
    for threads in (32, 64):
        with_windows = contended_per_word(windows, threads, {}, window_writes)
        with_blocks = contended_per_word(blocks, threads, blocks.hot_rows(threads), block_writes)
        row(threads, f"{with_windows:.2f}", f"{with_blocks:.2f}", f"{with_blocks / with_windows:.2f}")


def learn_epoch_in_turns(simulation, learners, epoch):
    """Each learner takes a chunk, and they learn it in turns of about one merge interval."""
    trainer = simulation.trainer
    length = len(simulation.tokens)
    chunks = trainer.steps
    threads = len(learners)
    turns = int(length / chunks * trainer.network.kept_share / MERGE_INTERVAL)

    def pieces_of(chunk):
        tokens = simulation.tokens.read(length * chunk // chunks, length * (chunk + 1) // chunks)
        return np.array_split(tokens, turns)

    order = np.random.default_rng(epoch).permutation(chunks).tolist()
    for first in range(0, chunks, threads):
        pieces_by_thread = [pieces_of(chunk) for chunk in order[first : first + threads]]
        for turn in range(turns):
            for thread, pieces in enumerate(pieces_by_thread):
                done = (first + thread + threads * turn / turns) / chunks
                rate = rate_at(trainer.settings, epoch, done)
                learners[thread].learn(Chunk(pieces[turn]), seed_of(epoch, first + thread, turn), rate, rate)


def quality():
    heading("simulated threads", "quality")
    for threads in (2, 64):
        simulation = Simulation()
        hot = simulation.hot_rows(threads)
        learners = [simulation.learner(hot) for _ in range(threads)]
        for epoch in range(simulation.trainer.settings.epochs):
            learn_epoch_in_turns(simulation, learners, epoch)
        for learner in learners:
            learner.merge()
        save_model(simulation.training.result(), str(WORK / "simulated.bin"), "binary")
        row(threads, word_quality("simulated.bin"))


if __name__ == "__main__":
    run_cases([contention, quality])
