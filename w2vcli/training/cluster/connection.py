"""Starting or joining Ray, with safe defaults and quick refusals."""

import contextlib
import functools
import logging
import os
import secrets
import socket
import tempfile
import threading
import warnings
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType

import psutil

from w2vcli.runtime import machine, signals, system
from w2vcli.runtime.errors import DataError, UsageError, import_extra
from w2vcli.runtime.resources import Resources
from w2vcli.training.cluster import safety
from w2vcli.training.cluster.workers import WorkerPool

_WORKER_BYTES = 400 << 20  # a process with Ray and Numba loaded
_JOIN_SECONDS = 15
_QUIET = {"logging_level": logging.CRITICAL, "log_to_driver": False}
_SAFE = {"RAY_USAGE_STATS_ENABLED": "0", "RAY_ACCEL_ENV_VAR_OVERRIDE_ON_ZERO": "0"}
_LOCAL = {
    "RAY_enable_metrics_collection": "0",
    "RAY_raylet_start_wait_time_s": "600",  # these two let a busy machine take its time
    "RAY_worker_register_timeout_seconds": "600",
}


def _no_cluster(address: str, cause: object) -> DataError:
    return DataError(f"--cluster {address}: no Ray cluster answers there ({cause}); start one with `ray start --head`")


def _check_address(address: str) -> None:
    """Ray itself would keep trying for minutes."""
    host, _, port = address.rpartition(":")
    if not host or "/" in host or not port.isdecimal() or not 0 < int(port) < 65536:
        raise UsageError(f"--cluster takes `local`, or the HOST:PORT of a Ray head such as head:6379, not {address!r}")
    try:
        with socket.create_connection((host.strip("[]"), int(port)), timeout=5) as connection:
            head_ip = connection.getpeername()[0]
    except (OSError, UnicodeError) as error:
        raise _no_cluster(address, getattr(error, "strerror", None) or error) from None
    safety.require_private_or_encrypted(address, head_ip)


def _no_node(address: str) -> DataError:
    return DataError(
        f"--cluster {address}: something answers there, but this machine is none of its nodes; run the command on a "
        f"node, join with `ray start --address {address} --num-cpus 0`, or send it with `ray job submit`"
    )


def _join(ray: ModuleType, address: str) -> None:
    # Ray looks for its node among this machine's processes too, but for much longer.
    living = (own.info for own in psutil.process_iter(["name", "status"]) if own.info["status"] != psutil.STATUS_ZOMBIE)
    if not any((own["name"] or "").startswith("raylet") for own in living):
        raise _no_node(address)
    failures: list[Exception] = []

    def attempt() -> None:
        try:
            ray.init(address, **_QUIET)
        except Exception as error:  # Ray's have no common class
            failures.append(error)

    thread = threading.Thread(target=attempt, daemon=True)
    thread.start()
    thread.join(_JOIN_SECONDS)
    if failures and type(failures[0]).__name__ == "AuthenticationError":
        raise DataError(
            f"--cluster {address}: the cluster's token is missing here, or is another; copy ~/.ray/auth_token from the "
            "head, or set RAY_AUTH_TOKEN. A cluster that has no token is open to anyone, so start it again with one"
        )
    if failures:
        raise _no_cluster(address, " ".join(str(failures[0]).split())[:200])
    if thread.is_alive():
        raise DataError(f"{_no_node(address)}. If it is a node, that port is not the head's")


@functools.cache
def _local_token() -> str:
    """One for the process, since Ray reads it only once."""
    return secrets.token_hex(32)


@contextlib.contextmanager
def _environment(local: bool) -> Iterator[None]:
    """Ray takes its settings from there, and adds some. None of that may outlast the job."""
    before = dict(os.environ)
    os.environ.update(_SAFE | (_LOCAL if local else {}))
    if local and not Path(os.environ.get("RAY_AUTH_TOKEN_PATH", "~/.ray/auth_token")).expanduser().exists():
        os.environ.setdefault("RAY_AUTH_TOKEN", _local_token())  # or Ray would leave one in the home folder
    try:
        yield
    finally:
        for name in os.environ.keys() - before.keys():
            del os.environ[name]
        os.environ.update(before)


@contextlib.contextmanager
def _stdout_kept_clean(ray: ModuleType) -> Iterator[None]:
    """Even with `log_to_driver` off, Ray reports a worker's death on stdout, among a command's results."""
    ray._private.worker._worker_logs_enabled = False
    try:
        yield
    finally:
        ray._private.worker._worker_logs_enabled = True


def _share_out(cores: list[int], workers: int | None, threads: int | None) -> tuple[int, int]:
    """Workers, and threads for each, on machines with these numbers of cores."""

    def room(threads: int) -> int:
        return sum(count // threads for count in cores)

    workers = workers or max(len(cores), 1)
    threads = threads or max(
        (count for count in range(1, max(cores, default=1) + 1) if room(count) >= workers), default=1
    )
    if room(threads) < workers:
        raise DataError(
            f"the cluster has {sum(cores)} CPUs on {len(cores)} machines, which hold {room(threads)} workers of "
            f"{threads} threads, not {workers}; lower --workers or --threads"
        )
    return workers, threads


@contextlib.contextmanager
def connect(address: str, workers: int | None, threads: int | None, resources: Resources) -> Iterator[WorkerPool]:
    local = address == "local"
    if local:
        workers = workers or 2
        threads = threads or max(machine.usable_cores() // workers, 1)
        machine.require_memory(workers * _WORKER_BYTES, f"running {workers:,} workers here", "lower --workers")
    else:
        _check_address(address)
    with contextlib.ExitStack() as stack:
        stack.enter_context(_environment(local))
        ray = import_extra("ray", "cluster")
        safety.require_token(ray)
        stack.enter_context(_stdout_kept_clean(ray))
        stack.enter_context(signals.raised())
        stack.enter_context(warnings.catch_warnings())
        warnings.simplefilter("ignore")
        if not ray.is_initialized():  # a Python caller may have joined already
            # Ray's sockets need a short path, which the system's temporary folder may not have.
            logs = stack.enter_context(
                tempfile.TemporaryDirectory(
                    dir=system.short_temporary_folder(), prefix="w2vcli-", ignore_cleanup_errors=True
                )
            )
            if local:
                stack.enter_context(safety.loopback_only(ray))
            stack.callback(ray.shutdown)
            if local:
                assert workers and threads
                with signals.kept():
                    ray.init(
                        "local", num_cpus=workers * threads, num_gpus=0, include_dashboard=False, _temp_dir=logs,
                        _node_ip_address="127.0.0.1", **_QUIET,
                    )  # fmt: skip
            else:
                _join(ray, address)
        cores = [
            int(node["Resources"]["CPU"]) for node in ray.nodes() if node["Alive"] and node["Resources"].get("CPU")
        ]
        workers, threads = _share_out(cores, workers, threads)
        pool = WorkerPool(ray, workers, threads, resources.memory // (workers if local else 1), resources.folder, local)
        stack.callback(pool.shut_down)
        pool.wait_until_ready()
        yield pool
