"""A worker: the Ray actor that hosts a job's objects, and sends messages straight to the other workers."""

import os
import socket
import threading
from types import ModuleType
from typing import TYPE_CHECKING, Any

from w2vcli.runtime import system
from w2vcli.runtime.errors import DataError, UsageError, import_extra
from w2vcli.runtime.parallel import Pool
from w2vcli.runtime.resources import Resources, scratch_folder
from w2vcli.training.copies.peers import Interrupted, Mailbox, MessageKey, Peers
from w2vcli.version import __version__

if TYPE_CHECKING:
    from ray import ObjectRef
    from ray.actor import ActorHandle

Reply = Any  # what a worker returned, which arrives from another process
MAIL = "mail"  # the actor's threads that take messages while its main thread trains
_MOST_UNCHECKED = 512  # messages of which a worker does not know yet whether they arrived


def loss_errors(ray: ModuleType) -> tuple[type[Exception], ...]:
    """What Ray raises for a worker that is gone. One that is only unavailable may have missed a call, so it is too."""
    return ray.exceptions.RayActorError, ray.exceptions.ObjectLostError, ray.exceptions.OutOfMemoryError


def enter_drivers_folder(folder: str) -> None:
    """Ids and messages keep a relative path as the user gave it, so a worker reads from the same folder if it can."""
    if os.path.isdir(folder):
        os.chdir(folder)


class _Outbox:
    """Sends messages without waiting, and finds out later whether they arrived."""

    def __init__(self, ray: ModuleType, actors: "list[ActorHandle]") -> None:
        self._ray = ray
        self._lock = threading.Lock()
        self._deliveries = [actor.deliver.options(concurrency_group=MAIL) for actor in actors]
        self._receivers: dict[ObjectRef, int] = {}  # of the unchecked messages, by receipt

    def send(self, keys: dict[int, MessageKey], message: object) -> None:
        if len(keys) > 1:
            message = self._ray.put(message)  # so that it is serialised only once
        with self._lock:
            for worker, key in keys.items():
                receipt = self._deliveries[worker].remote(key, message)
                self._receivers[receipt] = worker
        if len(self._receivers) > _MOST_UNCHECKED:
            self.check()

    def check(self, timeout: float | None = 0) -> None:
        """Raise `Interrupted` if a message has met a lost worker. With no timeout, wait until all have arrived."""
        with self._lock:
            if not self._receivers:
                return
            finished, _ = self._ray.wait(list(self._receivers), num_returns=len(self._receivers), timeout=timeout)
            for receipt in finished:
                receiver = self._receivers.pop(receipt)
                try:
                    self._ray.get(receipt)
                except loss_errors(self._ray):
                    raise Interrupted(receiver) from None


class Worker:
    """It hosts roles. A role is a named object that does one part of a job, such as holding a shard of the text."""

    peers: Peers

    def __init__(self, threads: int, memory: int, folder: str) -> None:
        if not system.may_write_in(folder):  # this machine may not have the output's folder
            folder = scratch_folder(None)
        self.resources = Resources(Pool(threads), folder, memory)
        self.roles: dict[str, object] = {}
        self._ray = import_extra("ray", "cluster")
        self._mailbox = Mailbox()
        self._outbox = _Outbox(self._ray, [])

    def identity(self) -> tuple[str, str]:
        """Its version of w2vcli, and its node."""
        return __version__, self._ray.get_runtime_context().get_node_id()

    def meet(self, number: int, actors: "list[ActorHandle]", generation: int) -> None:
        """Learn who the other workers are, at the start and after each loss."""
        self._mailbox.interrupt(generation - 1)
        self._outbox = _Outbox(self._ray, actors)
        self.peers = Peers(
            number,
            len(actors),
            generation=generation,
            mailbox=self._mailbox,
            post=self._outbox.send,
            check=self._outbox.check,
        )

    def deliver(self, key: MessageKey, message: object) -> None:
        self._mailbox.put(key, message)

    def interrupt(self, generation: int) -> None:
        self._mailbox.interrupt(generation)

    def _dispatch(self, role: str, method: str | type, arguments: tuple[object, ...]) -> Reply:
        if not isinstance(method, str):
            self.roles[role] = method(self, *arguments)
            return None
        result = getattr(self.roles[role], method)(*arguments)
        # Otherwise a worker could wait for ever, for a message that only this one knows is lost.
        self._outbox.check(timeout=None)
        return result

    def call(self, role: str, method: str | type, *arguments: object) -> Reply:
        """Call a role's method, or make the role from a class. An error for the driver is returned, not raised."""
        try:
            return self._dispatch(role, method, arguments)
        except Interrupted as interruption:
            self._outbox = _Outbox(self._ray, [])  # its messages no longer matter
            return interruption
        except (DataError, UsageError) as error:
            return type(error)(f"on the worker at {socket.gethostname()}: {error}")
        except (OSError, MemoryError) as error:
            return DataError(f"on the worker at {socket.gethostname()}: {str(error) or 'out of memory'}")
