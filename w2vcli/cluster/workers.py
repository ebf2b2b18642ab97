"""A worker pool of Ray actors, and how a lost one is replaced."""

import os
import socket
from collections.abc import Callable, Sequence
from types import ModuleType
from typing import TYPE_CHECKING, Any

from w2vcli import report
from w2vcli.errors import DataError, UsageError
from w2vcli.formats.atomic import folder_of
from w2vcli.parallel import Pool
from w2vcli.resources import Resources
from w2vcli.version import __version__

if TYPE_CHECKING:
    from ray import ObjectRef
    from ray.actor import ActorHandle

Reply = Any  # what a worker returned, which arrives from another process

_ROOM_SECONDS = 20  # that a job waits for CPUs that another job holds
_START_SECONDS = 600  # that it waits for workers that have room, on machines that are busy
_MOST_LOSSES = 3  # of one worker, with no call completed between them


class Worker:
    """One actor. It hosts roles: objects that are made with its resources and its other roles."""

    def __init__(self, threads: int, memory: int, folder: str) -> None:
        writable = os.access(folder, os.W_OK)  # the output's folder, if this machine has it too
        self.resources = Resources(Pool(threads), folder if writable else folder_of(None), memory)
        self.roles: dict[str, object] = {}

    def version(self) -> str:
        return __version__

    def call(self, role: str, method: str | type, *arguments: object) -> Reply:
        """Call a role's method, or make the role from a class. An error for the user is returned, not raised."""
        try:
            if isinstance(method, str):
                return getattr(self.roles[role], method)(*arguments)
            self.roles[role] = method(self, *arguments)
        except (DataError, UsageError) as error:
            return type(error)(f"on the worker at {socket.gethostname()}: {error}")
        except (OSError, MemoryError) as error:
            return DataError(f"on the worker at {socket.gethostname()}: {str(error) or 'out of memory'}")


class WorkerLost(Exception):
    """A worker died. It has been replaced, and its set-up has been repeated."""


class WorkerPool:
    def __init__(self, ray: ModuleType, workers: int, threads: int, memory: int, folder: str, local: bool) -> None:
        self.ray, self.size, self.threads = ray, workers, threads
        self._local = local
        self._has_room = local or ray.available_resources().get("CPU", 0) >= workers * threads
        actor = ray.remote(Worker).options(num_cpus=threads, scheduling_strategy="SPREAD")
        self._start_actor = lambda: actor.remote(threads, memory, folder)
        self._actors = [self._start_actor() for _ in range(workers)]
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

    def wait_until_ready(self, actors: "Sequence[ActorHandle]" = ()) -> None:
        self._wait_for(replies := [actor.version.remote() for actor in actors or self._actors])
        try:
            versions = self.ray.get(replies)
        except self.ray.exceptions.RayError as error:
            cause = str(error).strip().splitlines()[-1][:200]
            raise DataError(f"a worker could not start ({cause}); install w2vcli on every machine") from None
        if set(versions) != {__version__}:
            raise DataError(
                f"the workers have w2vcli {', '.join(set(versions))}; install {__version__} on every machine"
            )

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

    def _replace(self, worker: int) -> None:
        self._losses[worker] += 1
        if self._losses[worker] > _MOST_LOSSES:
            raise DataError(
                f"worker {worker + 1} keeps dying, perhaps for lack of memory; lower --memory, --dim or --workers"
            )
        report.notice(f"worker {worker + 1} was lost; a new one takes its shard and repeats its round")
        self.ray.kill(self._actors[worker])
        self._actors[worker] = self._start_actor()
        self._has_room = self._local  # on a real cluster, the worker's machine may be gone
        self.wait_until_ready([self._actors[worker]])
        for set_up in self._set_ups:
            set_up(worker)

    def receive(self, worker: int, reference: "ObjectRef") -> Reply:
        """The result of `send`. Raises `WorkerLost` once the worker, if it died, has been replaced."""
        kinds, replacing = self.ray.exceptions, False
        while True:
            try:
                if replacing:
                    self._replace(worker)
                    raise WorkerLost
                result = self._result(reference)
                self._losses[worker] = 0
                return result
            except (kinds.RayActorError, kinds.ObjectLostError, kinds.OutOfMemoryError):
                replacing = True

    def retrying(self, worker: int, send: "Callable[[int], ObjectRef]", reference: "ObjectRef | None" = None) -> Reply:
        """The result of a call that is sent again if the worker is lost."""
        while True:
            try:
                return self.receive(worker, reference or send(worker))
            except WorkerLost:
                reference = None

    def on_all(self, send: "Callable[[int], ObjectRef]") -> list[Reply]:
        """One call on every worker, all at once."""
        references = [send(worker) for worker in range(self.size)]
        return [self.retrying(worker, send, reference) for worker, reference in enumerate(references)]

    def call_all(self, role: str, method: str, *arguments: object) -> list[Reply]:
        return self.on_all(lambda worker: self.send(worker, role, method, *arguments))

    def set_up(self, role: str, method: str | type, arguments: Callable[[int], Sequence[object]]) -> list[Reply]:
        """A call on every worker, which a replacement will repeat."""
        results = self.on_all(lambda worker: self.send(worker, role, method, *arguments(worker)))
        self.on_replacement(lambda worker: self.call(worker, role, method, *arguments(worker)))
        return results

    def on_replacement(self, set_up: Callable[[int], object]) -> None:
        self._set_ups.append(set_up)

    def set_up_in_steps(self, set_up: Callable[[int], object]) -> None:
        """A set-up of several `call`s, for one worker after another."""
        self.on_replacement(set_up)
        for worker in range(self.size):
            try:
                set_up(worker)
            except self.ray.exceptions.RayActorError:
                self.retrying(worker, lambda worker: self._actors[worker].version.remote())
