"""A worker: the Ray actor that hosts a job's objects, and sends messages straight to the other workers."""

import os
import socket
import threading
from types import ModuleType
from typing import TYPE_CHECKING, Any

from w2vcli.runtime.errors import DataError, UsageError, import_extra
from w2vcli.runtime.parallel import Pool
from w2vcli.runtime.resources import Resources, scratch_folder
from w2vcli.training.copies.peers import Interrupted, Key, Mailbox, Peers
from w2vcli.version import __version__

if TYPE_CHECKING:
    from ray import ObjectRef
    from ray.actor import ActorHandle

Reply = Any  # what a worker returned, which arrives from another process
MAIL = "mail"  # the actor's threads that take messages while its main thread trains
_UNCHECKED = 512  # posts


def losses(ray: ModuleType) -> tuple[type[Exception], ...]:
    """What Ray raises for a worker that is gone. One that is only unavailable may have missed a call, so it is too."""
    return ray.exceptions.RayActorError, ray.exceptions.ObjectLostError, ray.exceptions.OutOfMemoryError


class _Post:
    def __init__(self, ray: ModuleType, actors: "list[ActorHandle]") -> None:
        self._ray, self._lock = ray, threading.Lock()
        self._delivering = [actor.deliver.options(concurrency_group=MAIL) for actor in actors]
        self._receipts: dict[ObjectRef, int] = {}

    def send(self, keys: dict[int, Key], message: object) -> None:
        stored = self._ray.put(message) if len(keys) > 1 else message
        with self._lock:
            self._receipts |= {self._delivering[worker].remote(key, stored): worker for worker, key in keys.items()}
        if len(self._receipts) > _UNCHECKED:
            self.check()

    def check(self, timeout: float | None = 0) -> None:
        """With no timeout, wait until every message has arrived."""
        with self._lock:
            sent = list(self._receipts)
            for receipt in self._ray.wait(sent, num_returns=len(sent), timeout=timeout)[0] if sent else ():
                worker = self._receipts.pop(receipt)
                try:
                    self._ray.get(receipt)
                except losses(self._ray):
                    raise Interrupted(worker) from None


class Worker:
    """It hosts roles: objects that are made with its resources, its peers and its other roles."""

    peers: Peers

    def __init__(self, threads: int, memory: int, folder: str) -> None:
        writable = os.access(folder, os.W_OK)  # the output's folder, if this machine has it too
        self.resources = Resources(Pool(threads), folder if writable else scratch_folder(None), memory)
        self.roles: dict[str, object] = {}
        self._ray, self._mailbox = import_extra("ray", "cluster"), Mailbox()
        self._post = _Post(self._ray, [])

    def identity(self) -> tuple[str, str]:
        """Its version of w2vcli, and its node."""
        return __version__, self._ray.get_runtime_context().get_node_id()

    def meet(self, number: int, actors: "list[ActorHandle]", generation: int) -> None:
        self._mailbox.interrupt(generation - 1)
        self._post = post = _Post(self._ray, actors)
        self.peers = Peers(number, len(actors), generation, self._mailbox, post.send, post.check)

    def deliver(self, key: Key, message: object) -> None:
        self._mailbox.put(key, message)

    def interrupt(self, generation: int) -> None:
        self._mailbox.interrupt(generation)

    def call(self, role: str, method: str | type, *arguments: object) -> Reply:
        """Call a role's method, or make the role from a class. An error for the driver is returned, not raised."""
        try:
            if isinstance(method, str):
                result = getattr(self.roles[role], method)(*arguments)
                # Otherwise a worker could wait for ever, for a message that only this one knows is lost.
                self._post.check(None)
                return result
            self.roles[role] = method(self, *arguments)
        except Interrupted as interruption:
            self._post = _Post(self._ray, [])  # its messages no longer matter
            return interruption
        except (DataError, UsageError) as error:
            return type(error)(f"on the worker at {socket.gethostname()}: {error}")
        except (OSError, MemoryError) as error:
            return DataError(f"on the worker at {socket.gethostname()}: {str(error) or 'out of memory'}")
