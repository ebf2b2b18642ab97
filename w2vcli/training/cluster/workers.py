"""A pool of Ray actors, and how a lost one is replaced.

There are three kinds of call. A set-up is remembered, and repeated on a replacement. An independent call is simply sent
again. In a joint call the workers may wait for each other, so a loss interrupts them all, and the caller has to bring
them into step before it is tried again.
"""

import contextlib
from collections.abc import Callable, Sequence
from types import ModuleType
from typing import TYPE_CHECKING

from w2vcli.runtime import report
from w2vcli.runtime.errors import DataError, UsageError
from w2vcli.training.cluster.actor import MAIL, Reply, Worker, loss_errors
from w2vcli.training.copies.peers import Interrupted
from w2vcli.version import __version__

if TYPE_CHECKING:
    from ray import ObjectRef
    from ray.actor import ActorHandle

ArgumentsFor = Callable[[int], Sequence[object]]  # from a worker's number to the arguments of its call
Sender = Callable[[int], "ObjectRef"]  # sends one call to the worker of this number
Recovery = Callable[[set[int]], object]  # gets the numbers of the workers that have been replaced

MOST_LOSSES = 3  # of one worker, with no call completed between them
_ROOM_SECONDS = 20  # that a job waits for CPUs that another job holds
_START_SECONDS = 600  # that it waits for workers that have room, on machines that are busy
_MAIL_THREADS = 2
_LONGEST_CAUSE = 200  # characters of Ray's own message


def no_arguments(worker: int) -> Sequence[object]:
    return ()


class WorkerLost(Exception):
    """A worker died. It has been replaced, and its set-up has been repeated."""


class AllWorkersLost(Exception):
    """Every worker has been replaced, so none has what was learnt on them."""


class WorkerPool:
    def __init__(self, ray: ModuleType, workers: int, threads: int, *, memory: int, folder: str, local: bool) -> None:
        self.ray = ray
        self.size = workers
        self.threads = threads
        self._has_room = local or ray.available_resources().get("CPU", 0) >= workers * threads
        self._actor_type = ray.remote(concurrency_groups={MAIL: _MAIL_THREADS})(Worker)
        self._actor_arguments = (threads, memory, folder)
        self._actors = [self._start_actor(cpus=threads, placement="SPREAD") for _ in range(workers)]
        self._nodes = [""] * workers  # where each one runs, once it has started
        self._losses = [0] * workers
        self._set_ups: list[Callable[[int], object]] = []
        self._generation = 0  # of messages; it rises whenever the workers are introduced to each other
        self._strangers = set(range(workers))  # the workers that the others have yet to meet
        self._have_met = False

    # Starting and stopping.

    def _start_actor(self, cpus: int, placement: object) -> "ActorHandle":
        return self._actor_type.options(num_cpus=cpus, scheduling_strategy=placement).remote(*self._actor_arguments)

    def _late_after(self, seconds: float, replies: "list[ObjectRef]") -> int:
        _, late = self.ray.wait(replies, num_returns=len(replies), timeout=seconds)
        return len(late)

    def _wait_for_start(self, replies: "list[ObjectRef]") -> None:
        late = self._late_after(_ROOM_SECONDS, replies)
        if not late:
            return
        if not self._has_room:
            raise DataError(
                f"the cluster found no room for {self.size} workers of {self.threads} threads in {_ROOM_SECONDS} s; "
                "lower --workers or --threads, or free its CPUs"
            )
        report.notice(f"waiting for {report.counted(late, 'worker')} to start, which takes longer on a busy machine")
        late = self._late_after(_START_SECONDS, replies)
        if late:
            raise DataError(
                f"{report.counted(late, 'worker')} did not start in {_START_SECONDS} s; the machines are too busy, "
                "or other jobs have taken their CPUs"
            )

    def _identify(self, workers: Sequence[int]) -> None:
        """Wait until these workers run, note where, and check their version."""
        replies = [self._actors[worker].identity.remote() for worker in workers]
        self._wait_for_start(replies)
        for worker, (version, node) in zip(workers, self.ray.get(replies)):
            self._nodes[worker] = node
            if version != __version__:
                raise DataError(f"the workers have w2vcli {version}; install {__version__} on every machine")

    def wait_until_ready(self) -> None:
        try:
            self._identify(range(self.size))
        except self.ray.exceptions.RayError as error:
            cause = str(error).strip().splitlines()[-1][:_LONGEST_CAUSE]
            raise DataError(f"a worker could not start ({cause}); install w2vcli on every machine") from None

    def shut_down(self) -> None:
        for actor in self._actors:
            self.ray.kill(actor)

    # Replacing a lost worker.

    def _node_for(self, worker: int) -> str:
        """The machine whose CPUs the other workers load least."""
        other_nodes = self._nodes[:worker] + self._nodes[worker + 1 :]
        cpus = {node["NodeID"]: node["Resources"].get("CPU", 0) for node in self.ray.nodes() if node["Alive"]}
        if not any(cpus.values()):
            raise DataError(
                "the cluster has no machine left; start it again, and add --resume if there is a checkpoint"
            )
        return max(cpus, key=lambda node: cpus[node] / (other_nodes.count(node) + 1))

    def _start_again(self, worker: int) -> None:
        """It asks for no CPUs, since it may have to share those of a machine that is left."""
        self.ray.kill(self._actors[worker])
        strategies = self.ray.util.scheduling_strategies
        placement = strategies.NodeAffinitySchedulingStrategy(self._node_for(worker), soft=True)
        self._actors[worker] = self._start_actor(cpus=0, placement=placement)
        self._has_room = True
        self._strangers.add(worker)
        self._identify([worker])
        for set_up in self._set_ups:
            set_up(worker)

    def _replace(self, worker: int) -> None:
        while self._losses[worker] < MOST_LOSSES:
            self._losses[worker] += 1
            report.notice(f"worker {worker + 1} was lost; a new one takes its shard and repeats its round")
            with contextlib.suppress(*loss_errors(self.ray)):
                self._start_again(worker)
                return
        raise DataError(
            f"worker {worker + 1} keeps dying, perhaps for lack of memory; lower --memory, --dim or --workers"
        )

    # Independent calls.

    def _sender(self, role: str, method: str | type, arguments: ArgumentsFor) -> Sender:
        return lambda worker: self._actors[worker].call.remote(role, method, *arguments(worker))

    def _result(self, reference: "ObjectRef") -> Reply:
        result = self.ray.get(reference)
        if isinstance(result, (DataError, UsageError)):
            raise result
        return result

    def _begin(self, worker: int, send: Sender) -> Callable[[], Reply]:
        first_actor = self._actors[worker]
        first_reference = send(worker)

        def wait() -> Reply:
            while True:
                was_replaced = self._actors[worker] is not first_actor
                try:
                    result = self._result(send(worker) if was_replaced else first_reference)
                except loss_errors(self.ray):
                    self._replace(worker)
                else:
                    self._losses[worker] = 0
                    return result

        return wait

    def begin(self, worker: int, role: str, method: str, *arguments: object) -> Callable[[], Reply]:
        """Send a call now, and return a function that waits for its result. Several may wait for one worker."""
        return self._begin(worker, self._sender(role, method, lambda worker: arguments))

    def _on_all(self, send: Sender) -> list[Reply]:
        waits = [self._begin(worker, send) for worker in range(self.size)]
        return [wait() for wait in waits]

    def call_all(self, role: str, method: str, *arguments: object) -> list[Reply]:
        """The same call on every worker, all at once."""
        return self._on_all(self._sender(role, method, lambda worker: arguments))

    # Set-ups. A class in place of a method's name makes the role.

    def set_up(self, role: str, method: str | type, arguments: ArgumentsFor) -> list[Reply]:
        """A call on every worker, which a replacement will repeat."""
        results = self._on_all(self._sender(role, method, arguments))
        self._set_ups.append(lambda worker: self.call(worker, role, method, *arguments(worker)))
        return results

    def set_up_in_steps(self, set_up: Callable[[int], object]) -> None:
        """A set-up of several `call`s, for one worker after another."""
        self._set_ups.append(set_up)
        for worker in range(self.size):
            try:
                set_up(worker)
            except loss_errors(self.ray):
                self._replace(worker)

    def call(self, worker: int, role: str, method: str | type, *arguments: object) -> Reply:
        """One call within a set-up."""
        return self._result(self._actors[worker].call.remote(role, method, *arguments))

    # Joint calls.

    def _interrupt_all_but(self, lost: set[int]) -> None:
        for worker in set(range(self.size)) - lost:
            self._actors[worker].interrupt.options(concurrency_group=MAIL).remote(self._generation)

    def _jointly(self, send: Sender) -> list[Reply]:
        waiting = {send(worker): worker for worker in range(self.size)}
        results: dict[int, Reply] = {}
        lost: set[int] = set()
        while waiting:
            finished, _ = self.ray.wait(list(waiting))
            worker = waiting.pop(finished[0])
            try:
                result = self._result(finished[0])
            except loss_errors(self.ray):
                result = Interrupted(lost=worker)
            results[worker] = result
            if isinstance(result, Interrupted) and result.lost is not None and result.lost not in lost:
                lost.add(result.lost)
                waiting = {reference: other for reference, other in waiting.items() if other not in lost}
                self._interrupt_all_but(lost)
        for worker in sorted(lost):
            self._replace(worker)
        if lost:
            raise WorkerLost
        return [results[worker] for worker in range(self.size)]

    def _introduce_strangers(self, recover: Recovery) -> None:
        self._generation += 1
        self._jointly(lambda worker: self._actors[worker].meet.remote(worker, self._actors, self._generation))
        if self._have_met:
            try:
                recover(set(self._strangers))
            except AllWorkersLost:
                self._strangers = set()  # the caller loads them all afresh
                raise
        self._strangers = set()
        self._have_met = True

    def call_together(self, role: str, method: str, arguments: ArgumentsFor, recover: Recovery) -> list[Reply]:
        """A joint call, until it succeeds.

        Before it, `recover` gets the workers that have been replaced, if any. They have their set-up, but nothing that
        was learnt since, and the others may have stopped anywhere in a call. It may give up with `AllWorkersLost`.
        """
        while True:
            with contextlib.suppress(WorkerLost):
                if self._strangers:
                    self._introduce_strangers(recover)
                results = self.call_once(role, method, arguments)
                self._losses = [0] * self.size
                return results

    def call_once(self, role: str, method: str, arguments: ArgumentsFor) -> list[Reply]:
        """One try at a joint call, for use within a recovery. If workers are lost, it replaces them and raises."""
        return self._jointly(self._sender(role, method, arguments))

    def first_survivor(self, lost: set[int]) -> int:
        if len(lost) == self.size:
            raise AllWorkersLost
        return min(set(range(self.size)) - lost)
