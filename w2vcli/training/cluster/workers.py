"""A worker pool of Ray actors, and how a lost one is replaced."""

import contextlib
from collections.abc import Callable, Sequence
from types import ModuleType
from typing import TYPE_CHECKING

from w2vcli.runtime import report
from w2vcli.runtime.errors import DataError, UsageError
from w2vcli.training.cluster.actor import MAIL, Reply, Worker, losses
from w2vcli.training.copies.peers import Interrupted
from w2vcli.version import __version__

if TYPE_CHECKING:
    from ray import ObjectRef

_ROOM_SECONDS = 20  # that a job waits for CPUs that another job holds
_START_SECONDS = 600  # that it waits for workers that have room, on machines that are busy
MOST_LOSSES = 3  # of one worker, with no call completed between them


class WorkerLost(Exception):
    """A worker died. It has been replaced, and its set-up has been repeated."""


class AllWorkersLost(Exception):
    """Every worker has been replaced, so none has what was learnt on them."""


class WorkerPool:
    def __init__(self, ray: ModuleType, workers: int, threads: int, memory: int, folder: str, local: bool) -> None:
        self.ray, self.size, self.threads = ray, workers, threads
        self._has_room = local or ray.available_resources().get("CPU", 0) >= workers * threads
        actor = ray.remote(concurrency_groups={MAIL: 2})(Worker)
        self._start_actor = lambda **place: actor.options(**place).remote(threads, memory, folder)
        self._actors = [self._start_actor(num_cpus=threads, scheduling_strategy="SPREAD") for _ in range(workers)]
        self._nodes, self._has_met = [""] * workers, False
        self._generation, self._strangers = 0, set(range(workers))  # the workers that the others have yet to meet
        self._set_ups: list[Callable[[int], object]] = []
        self._losses = [0] * workers

    def _wait_for(self, replies: "list[ObjectRef]") -> None:
        def late(seconds: float) -> int:
            return len(self.ray.wait(replies, num_returns=len(replies), timeout=seconds)[1])

        if not (waiting := late(_ROOM_SECONDS)):
            return
        if not self._has_room:
            raise DataError(
                f"the cluster found no room for {self.size} workers of {self.threads} threads in {_ROOM_SECONDS} s; "
                "lower --workers or --threads, or free its CPUs"
            )
        report.notice(f"waiting for {report.counted(waiting, 'worker')} to start, which takes longer on a busy machine")
        if waiting := late(_START_SECONDS):
            raise DataError(
                f"{report.counted(waiting, 'worker')} did not start in {_START_SECONDS} s; the machines are too busy, "
                "or other jobs have taken their CPUs"
            )

    def wait_until_ready(self, workers: Sequence[int] = ()) -> None:
        workers = workers or range(self.size)
        self._wait_for(replies := [self._actors[worker].identity.remote() for worker in workers])
        try:
            identities = self.ray.get(replies)
        except self.ray.exceptions.RayError as error:
            if self._nodes[workers[0]]:  # a replacement, which is replaced in its turn
                raise
            cause = str(error).strip().splitlines()[-1][:200]
            raise DataError(f"a worker could not start ({cause}); install w2vcli on every machine") from None
        for worker, (version, node) in zip(workers, identities):
            self._nodes[worker] = node
            if version != __version__:
                raise DataError(f"the workers have w2vcli {version}; install {__version__} on every machine")

    def shut_down(self) -> None:
        for actor in self._actors:
            self.ray.kill(actor)

    def send(self, worker: int, role: str, method: str | type, *arguments: object) -> "ObjectRef":
        return self._actors[worker].call.remote(role, method, *arguments)

    def _result(self, reference: "ObjectRef") -> Reply:
        if isinstance(result := self.ray.get(reference), (DataError, UsageError)):
            raise result
        return result

    def call(self, worker: int, role: str, method: str | type, *arguments: object) -> Reply:
        """One call within a set-up."""
        return self._result(self.send(worker, role, method, *arguments))

    def _node_for(self, worker: int) -> str:
        """The machine whose CPUs the other workers load least."""
        others = self._nodes[:worker] + self._nodes[worker + 1 :]
        nodes = {node["NodeID"]: node["Resources"].get("CPU", 0) for node in self.ray.nodes() if node["Alive"]}
        if not any(nodes.values()):
            raise DataError(
                "the cluster has no machine left; start it again, and add --resume if there is a checkpoint"
            )
        return max(nodes, key=lambda node: nodes[node] / (others.count(node) + 1))

    def _start_again(self, worker: int) -> None:
        """It asks for no CPUs, since it may have to share those of a machine that is left."""
        self.ray.kill(self._actors[worker])
        place = self.ray.util.scheduling_strategies.NodeAffinitySchedulingStrategy(self._node_for(worker), soft=True)
        self._actors[worker], self._has_room = self._start_actor(num_cpus=0, scheduling_strategy=place), True
        self._strangers.add(worker)
        self.wait_until_ready([worker])
        for set_up in self._set_ups:
            set_up(worker)

    def _replace(self, worker: int) -> None:
        while self._losses[worker] < MOST_LOSSES:
            self._losses[worker] += 1
            report.notice(f"worker {worker + 1} was lost; a new one takes its shard and repeats its round")
            with contextlib.suppress(*losses(self.ray)):
                return self._start_again(worker)
        raise DataError(
            f"worker {worker + 1} keeps dying, perhaps for lack of memory; lower --memory, --dim or --workers"
        )

    def retrying(self, worker: int, send: "Callable[[int], ObjectRef]", reference: "ObjectRef | None" = None) -> Reply:
        """The result of a call that is sent again if the worker is lost."""
        while True:
            try:
                result = self._result(reference or send(worker))
            except losses(self.ray):
                self._replace(worker)
                reference = None
            else:
                self._losses[worker] = 0
                return result

    def begin(self, worker: int, role: str, method: str, *arguments: object) -> Callable[[], Reply]:
        """Send a call now, and return a function that waits for its result. Several may wait for one worker."""

        def send(worker: int) -> "ObjectRef":
            return self.send(worker, role, method, *arguments)

        actor, reference = self._actors[worker], send(worker)
        return lambda: self.retrying(worker, send, reference if self._actors[worker] is actor else None)

    def on_all(self, send: "Callable[[int], ObjectRef]") -> list[Reply]:
        """One call on every worker, all at once."""
        references = [send(worker) for worker in range(self.size)]
        return [self.retrying(worker, send, reference) for worker, reference in enumerate(references)]

    def call_all(self, role: str, method: str, *arguments: object) -> list[Reply]:
        return self.on_all(lambda worker: self.send(worker, role, method, *arguments))

    def set_up(self, role: str, method: str | type, arguments: Callable[[int], Sequence[object]]) -> list[Reply]:
        """A call on every worker, which a replacement will repeat."""
        results = self.on_all(lambda worker: self.send(worker, role, method, *arguments(worker)))
        self._set_ups.append(lambda worker: self.call(worker, role, method, *arguments(worker)))
        return results

    def set_up_in_steps(self, set_up: Callable[[int], object]) -> None:
        """A set-up of several `call`s, for one worker after another."""
        self._set_ups.append(set_up)
        for worker in range(self.size):
            try:
                set_up(worker)
            except losses(self.ray):
                self._replace(worker)

    def at_once(self, send: "Callable[[int], ObjectRef]") -> list[Reply]:
        """One call on every worker, in which they may wait for each other. If some are lost, the others are
        interrupted, those are replaced, and `WorkerLost` is raised."""
        waiting = {send(worker): worker for worker in range(self.size)}
        results, lost = dict[int, Reply](), set[int]()
        while waiting:
            (reference,), _ = self.ray.wait(list(waiting))
            worker, known = waiting.pop(reference), len(lost)
            try:
                results[worker] = self._result(reference)
                if isinstance(results[worker], Interrupted) and results[worker].lost is not None:
                    lost.add(results[worker].lost)
            except losses(self.ray):
                lost.add(worker)
            if len(lost) > known:
                waiting = {reference: worker for reference, worker in waiting.items() if worker not in lost}
                for other in set(range(self.size)) - lost:
                    self._actors[other].interrupt.options(concurrency_group=MAIL).remote(self._generation)
        for worker in sorted(lost):
            self._replace(worker)
        if lost:
            raise WorkerLost
        return [results[worker] for worker in range(self.size)]

    def _introduce_strangers(self, recover: Callable[[set[int]], object]) -> None:
        self._generation += 1
        self.at_once(lambda worker: self._actors[worker].meet.remote(worker, self._actors, self._generation))
        if self._has_met:
            try:
                recover(set(self._strangers))
            except AllWorkersLost:
                self._strangers = set()  # the caller loads them all afresh
                raise
        self._strangers = set()
        self._has_met = True

    def first_survivor(self, lost: set[int]) -> int:
        if len(lost) == self.size:
            raise AllWorkersLost
        return min(set(range(self.size)) - lost)

    def together(self, send: "Callable[[int], ObjectRef]", recover: Callable[[set[int]], object]) -> list[Reply]:
        """As `at_once`, until it succeeds. Before it, `recover` gets the workers that have been replaced, if any. They
        have their set-up, but nothing that was learnt since, and the others may have stopped anywhere in a call.
        `recover` may give up with `AllWorkersLost`."""
        while True:
            with contextlib.suppress(WorkerLost):
                if self._strangers:
                    self._introduce_strangers(recover)
                results = self.at_once(send)
                self._losses = [0] * self.size
                return results
