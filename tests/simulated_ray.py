"""As much of Ray as w2vcli uses, with threads for actors. It counts the driver's bytes, and can make calls fail."""

import concurrent.futures
import contextlib
import pickle
import sys
import threading
import types
from unittest import mock

_KNOWN = {}  # handles and stored objects travel by their ids
RayError = type("RayError", (Exception,), {})
RayActorError, ObjectLostError, OutOfMemoryError = (
    type(name, (RayError,), {}) for name in ("Actor", "Object", "Memory")
)
ActorUnavailableError = type("ActorUnavailableError", (RayActorError,), {})


def _known(number):
    return _KNOWN[number]


class _Stored:
    def __init__(self, value):
        self.bytes = pickle.dumps(value, 5)


class _Method:
    def __init__(self, actor, name, group=None):
        self._actor, self._name, self._group = actor, name, group

    def options(self, concurrency_group):
        return _Method(self._actor, self._name, concurrency_group)

    def remote(self, *arguments):
        actor, ray, by_driver = self._actor, self._actor.ray, threading.current_thread() is self._actor.ray.driver
        sent = [own if isinstance(own, _Stored) else _Stored(own) for own in arguments]
        name = str(arguments[1]) if self._name == "call" else self._name

        def run():
            if error := ray.fault(actor.number, name) or (actor.is_dead and RayActorError):
                raise error
            result = _Stored(getattr(actor.instance, self._name)(*(pickle.loads(own.bytes) for own in sent)))
            with ray.lock:
                moved = ray.driver_bytes if by_driver else ray.worker_bytes
                moved[name] = moved.get(name, 0) + sum(len(own.bytes) for own in (*sent, result))
            return result

        return actor.threads[self._group].submit(run)


class _Actor:
    def __init__(self, ray, instance):
        self.ray, self.instance, self.number, self.is_dead = ray, instance, ray.started, False
        self.threads = {group: concurrent.futures.ThreadPoolExecutor(1) for group in (None, "mail")}
        ray.started, _KNOWN[id(self)] = ray.started + 1, self
        ray.actors.append(self)

    def __getattr__(self, name):
        return _Method(self, name)

    def __reduce__(self):
        return _known, (id(self),)


class SimulatedRay:
    """`fault` gets an actor's number, in order of starting, and a call's name, and may return an error to raise."""

    exceptions, put = sys.modules[__name__], _Stored
    util = mock.Mock()
    _private = mock.Mock()
    __version__ = "2.61.0"

    def __init__(self, fault=lambda actor, name: None):
        self.fault, self.started, self.driver, self.lock = fault, 0, threading.current_thread(), threading.Lock()
        self.actors = []
        self.driver_bytes, self.worker_bytes = {}, {}  # by the name of the call

    def remote(self, **groups):
        def maker(kind):
            starter = types.SimpleNamespace(remote=lambda *arguments: _Actor(self, kind(*arguments)))
            return types.SimpleNamespace(options=lambda **place: starter)

        return maker

    def get(self, replies):
        return list(map(self.get, replies)) if isinstance(replies, list) else pickle.loads(replies.result().bytes)

    def wait(self, replies, num_returns=1, timeout=None):
        until = concurrent.futures.FIRST_COMPLETED if num_returns == 1 else concurrent.futures.ALL_COMPLETED
        done = list(concurrent.futures.wait(replies, timeout, until).done)[:num_returns]
        return done, [reply for reply in replies if reply not in done]

    def kill(self, actor):
        actor.is_dead = True
        actor.instance.interrupt(2**62)

    def kill_all(self):
        for actor in self.actors:
            self.kill(actor)

    def nodes(self):
        return [{"NodeID": "node", "Alive": True, "Resources": {"CPU": 4096}}]

    def is_initialized(self):
        return True

    def get_runtime_context(self):
        return types.SimpleNamespace(get_node_id=lambda: "node")


@contextlib.contextmanager
def simulated_ray(**faults):
    """Within it, `cluster="local"` runs in this process."""
    before, sys.modules["ray"] = sys.modules.pop("ray", None), SimulatedRay(**faults)
    try:
        with mock.patch("w2vcli.training.cluster.connection._WORKER_BYTES", 0):
            yield sys.modules["ray"]
    finally:
        _KNOWN.clear()
        del sys.modules["ray"]
        sys.modules.update({"ray": before} if before else {})
