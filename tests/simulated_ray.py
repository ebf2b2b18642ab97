"""As much of Ray as w2vcli uses, with threads for actors. It counts the driver's bytes, and can make calls fail."""

import collections
import concurrent.futures
import contextlib
import pickle
import sys
import threading
import types
from unittest import mock

_ACTORS = {}  # a handle travels as its id
_LAST_GENERATION = 2**62


class RayError(Exception):
    pass


class RayActorError(RayError):
    pass


class ActorUnavailableError(RayActorError):
    pass


class ObjectLostError(RayError):
    pass


class OutOfMemoryError(RayError):
    pass


def _actor_of(identity):
    return _ACTORS[identity]


class _Stored:
    """A value as it travels between processes."""

    def __init__(self, value):
        self.bytes = pickle.dumps(value, pickle.HIGHEST_PROTOCOL)

    def value(self):
        return pickle.loads(self.bytes)


class _Method:
    def __init__(self, actor, name, group=None):
        self._actor = actor
        self._name = name
        self._group = group

    def options(self, concurrency_group):
        return _Method(self._actor, self._name, concurrency_group)

    def remote(self, *arguments):
        actor = self._actor
        ray = actor.ray
        traffic = ray.driver_bytes if threading.current_thread() is ray.driver else ray.worker_bytes
        sent = [argument if isinstance(argument, _Stored) else _Stored(argument) for argument in arguments]
        name = str(arguments[1]) if self._name == "call" else self._name  # a call to a role is named by its method

        def run():
            error = ray.fault(actor.number, name)
            if error:
                raise error
            if actor.is_dead:
                raise RayActorError
            method = getattr(actor.instance, self._name)
            result = _Stored(method(*[stored.value() for stored in sent]))
            with ray.lock:
                traffic[name] += sum(len(stored.bytes) for stored in [*sent, result])
            return result

        return actor.threads[self._group].submit(run)


class _Actor:
    def __init__(self, ray, instance):
        self.ray = ray
        self.instance = instance
        self.number = ray.started
        self.is_dead = False
        self.threads = {group: concurrent.futures.ThreadPoolExecutor(1) for group in (None, "mail")}
        _ACTORS[id(self)] = self
        ray.actors.append(self)

    def __getattr__(self, name):
        return _Method(self, name)

    def __reduce__(self):
        return _actor_of, (id(self),)


class SimulatedRay:
    """`fault` gets an actor's number, in order of starting, and a call's name, and may return an error to raise."""

    exceptions = sys.modules[__name__]
    put = _Stored
    util = mock.Mock()
    _private = mock.Mock()
    __version__ = "2.61.0"

    def __init__(self, fault=lambda actor, name: None):
        self.fault = fault
        self.driver = threading.current_thread()
        self.lock = threading.Lock()
        self.actors = []
        # Both are by the name of the call.
        self.driver_bytes = collections.Counter()
        self.worker_bytes = collections.Counter()

    @property
    def started(self):
        return len(self.actors)

    def remote(self, **groups):
        def decorate(actor_type):
            starter = types.SimpleNamespace(remote=lambda *arguments: _Actor(self, actor_type(*arguments)))
            return types.SimpleNamespace(options=lambda **placement: starter)

        return decorate

    def get(self, replies):
        if isinstance(replies, list):
            return [self.get(reply) for reply in replies]
        return replies.result().value()

    def wait(self, replies, num_returns=1, timeout=None):
        until = concurrent.futures.FIRST_COMPLETED if num_returns == 1 else concurrent.futures.ALL_COMPLETED
        done = list(concurrent.futures.wait(replies, timeout, until).done)[:num_returns]
        return done, [reply for reply in replies if reply not in done]

    def kill(self, actor):
        actor.is_dead = True
        actor.instance.interrupt(_LAST_GENERATION)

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
    real_ray = sys.modules.pop("ray", None)
    sys.modules["ray"] = SimulatedRay(**faults)
    try:
        with mock.patch("w2vcli.training.cluster.connection._WORKER_BYTES", 0):
            yield sys.modules["ray"]
    finally:
        _ACTORS.clear()
        del sys.modules["ray"]
        if real_ray:
            sys.modules["ray"] = real_ray
