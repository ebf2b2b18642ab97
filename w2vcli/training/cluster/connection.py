"""From --cluster to a pool of workers: Ray is started or joined with safe defaults, and left as it was found."""

import contextlib
import functools
import os
import secrets
import tempfile
import warnings
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType

from w2vcli.runtime import machine, signals, system
from w2vcli.runtime.errors import DataError, import_extra
from w2vcli.runtime.resources import Compute, Resources
from w2vcli.training.cluster import joining, safety
from w2vcli.training.cluster.workers import WorkerPool

_LOCAL_WORKERS = 2  # by default
_WORKER_BYTES = 400 << 20  # a process with Ray and Numba loaded
_TOKEN_BYTES = 32
_SETTINGS = {"RAY_USAGE_STATS_ENABLED": "0", "RAY_ACCEL_ENV_VAR_OVERRIDE_ON_ZERO": "0"}
_LOCAL_SETTINGS = {
    "RAY_enable_metrics_collection": "0",
    "RAY_raylet_start_wait_time_s": "600",  # these two let a busy machine take its time
    "RAY_worker_register_timeout_seconds": "600",
}


@functools.cache
def _local_token() -> str:
    """One for the process, since Ray reads it only once."""
    return secrets.token_hex(_TOKEN_BYTES)


@contextlib.contextmanager
def _environment(local: bool) -> Iterator[None]:
    """Ray takes its settings from the environment, and adds some. None of that may outlast the job."""
    before = dict(os.environ)
    os.environ.update(_SETTINGS)
    if local:
        os.environ.update(_LOCAL_SETTINGS)
        token_file = Path(os.environ.get("RAY_AUTH_TOKEN_PATH", "~/.ray/auth_token")).expanduser()
        if not token_file.exists():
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


@contextlib.contextmanager
def _imported_ray(local: bool) -> Iterator[ModuleType]:
    """Ray, with its token required and its chatter silenced."""
    with _environment(local):
        ray = import_extra("ray", "cluster")
        safety.require_token(ray)
        with _stdout_kept_clean(ray), signals.raised(), warnings.catch_warnings():
            warnings.simplefilter("ignore")
            yield ray


@contextlib.contextmanager
def _started_here(ray: ModuleType, cpus: int) -> Iterator[None]:
    if ray.is_initialized():  # by a Python caller, who then also shuts it down
        yield
        return
    # Ray's sockets need a short path, which the system's temporary folder may not have.
    folder = tempfile.TemporaryDirectory(
        dir=system.short_temporary_folder(), prefix="w2vcli-", ignore_cleanup_errors=True
    )
    with folder, safety.loopback_only(ray):
        try:
            with signals.kept():
                ray.init(
                    "local",
                    num_cpus=cpus,
                    num_gpus=0,
                    include_dashboard=False,
                    _temp_dir=folder.name,
                    _node_ip_address="127.0.0.1",
                    **joining.QUIET,
                )
            yield
        finally:
            ray.shutdown()


@contextlib.contextmanager
def _joined(ray: ModuleType, address: str) -> Iterator[None]:
    if ray.is_initialized():  # by a Python caller, who then also shuts it down
        yield
        return
    try:
        joining.join(ray, address)
        yield
    finally:
        ray.shutdown()


def _share_out(cores: list[int], workers: int | None, threads: int | None) -> tuple[int, int]:
    """Workers, and threads for each, on machines with these numbers of cores.

    By default each machine has one worker, and the workers have as many threads as all of them can.
    """

    def room_for(threads: int) -> int:
        return sum(count // threads for count in cores)

    workers = workers or max(len(cores), 1)
    if threads is None:
        candidates = range(1, max(cores, default=1) + 1)
        threads = max((count for count in candidates if room_for(count) >= workers), default=1)
    if room_for(threads) < workers:
        raise DataError(
            f"the cluster has {sum(cores)} CPUs on {len(cores)} machines, which hold {room_for(threads)} workers of "
            f"{threads} threads, not {workers}; lower --workers or --threads"
        )
    return workers, threads


def _cores_by_machine(ray: ModuleType) -> list[int]:
    cpus = [node["Resources"].get("CPU") for node in ray.nodes() if node["Alive"]]
    return [int(count) for count in cpus if count]


@contextlib.contextmanager
def _running(pool: WorkerPool) -> Iterator[None]:
    try:
        pool.wait_until_ready()
        yield
    finally:
        pool.shut_down()


@contextlib.contextmanager
def _local_workers(compute: Compute, resources: Resources) -> Iterator[WorkerPool]:
    """They share this machine's cores and memory."""
    workers = compute.workers or _LOCAL_WORKERS
    threads = compute.threads or max(machine.usable_cores() // workers, 1)
    machine.require_memory(workers * _WORKER_BYTES, f"running {workers:,} workers here", "lower --workers")
    with _imported_ray(local=True) as ray, _started_here(ray, workers * threads):
        workers, threads = _share_out(_cores_by_machine(ray), workers, threads)
        memory = resources.memory // workers
        pool = WorkerPool(ray, workers, threads, memory=memory, folder=resources.folder, local=True)
        with _running(pool):
            yield pool


@contextlib.contextmanager
def _remote_workers(address: str, compute: Compute, resources: Resources) -> Iterator[WorkerPool]:
    joining.check_address(address)
    with _imported_ray(local=False) as ray, _joined(ray, address):
        workers, threads = _share_out(_cores_by_machine(ray), compute.workers, compute.threads)
        pool = WorkerPool(ray, workers, threads, memory=resources.memory, folder=resources.folder, local=False)
        with _running(pool):
            yield pool


def connect(compute: Compute, resources: Resources) -> contextlib.AbstractContextManager[WorkerPool]:
    """The workers of `compute.cluster`, for the length of a `with` block."""
    assert compute.cluster is not None
    if compute.cluster == "local":
        return _local_workers(compute, resources)
    return _remote_workers(compute.cluster, compute, resources)
