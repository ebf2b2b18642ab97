"""Joining a running Ray cluster. Ray itself keeps trying for minutes where these checks refuse at once."""

import logging
import socket
import threading
from types import ModuleType

import psutil

from w2vcli.runtime.errors import DataError, UsageError
from w2vcli.training.cluster import safety

QUIET = {"logging_level": logging.CRITICAL, "log_to_driver": False}  # for `ray.init`
_CONNECT_SECONDS = 5
_JOIN_SECONDS = 15
_HIGHEST_PORT = 65535
_LONGEST_CAUSE = 200  # characters of Ray's own message


def _no_cluster(address: str, cause: object) -> DataError:
    return DataError(f"--cluster {address}: no Ray cluster answers there ({cause}); start one with `ray start --head`")


def _no_node(address: str) -> DataError:
    return DataError(
        f"--cluster {address}: something answers there, but this machine is none of its nodes; run the command on a "
        f"node, join with `ray start --address {address} --num-cpus 0`, or send it with `ray job submit`"
    )


def _refusal(address: str, error: Exception) -> DataError:
    if type(error).__name__ == "AuthenticationError":
        return DataError(
            f"--cluster {address}: the cluster's token is missing here, or is another; copy ~/.ray/auth_token from the "
            "head, or set RAY_AUTH_TOKEN. A cluster that has no token is open to anyone, so start it again with one"
        )
    one_line = " ".join(str(error).split())
    return _no_cluster(address, one_line[:_LONGEST_CAUSE])


def check_address(address: str) -> None:
    """Refuse an address that is malformed, that nothing answers at, or that is unsafe."""
    host, _, port = address.rpartition(":")
    if not host or "/" in host or not port.isdecimal() or not 0 < int(port) <= _HIGHEST_PORT:
        raise UsageError(f"--cluster takes `local`, or the HOST:PORT of a Ray head such as head:6379, not {address!r}")
    try:
        with socket.create_connection((host.strip("[]"), int(port)), timeout=_CONNECT_SECONDS) as connection:
            head_ip = connection.getpeername()[0]
    except (OSError, UnicodeError) as error:
        raise _no_cluster(address, getattr(error, "strerror", None) or error) from None
    safety.require_private_or_encrypted(address, head_ip)


def _runs_a_node() -> bool:
    """Ray looks for its node among this machine's processes too, but for much longer."""
    for process in psutil.process_iter(["name", "status"]):
        name = process.info["name"] or ""
        if name.startswith("raylet") and process.info["status"] != psutil.STATUS_ZOMBIE:
            return True
    return False


def join(ray: ModuleType, address: str) -> None:
    """`ray.init` has no timeout, so it runs on a thread that can be left behind."""
    if not _runs_a_node():
        raise _no_node(address)
    failures: list[Exception] = []

    def attempt() -> None:
        try:
            ray.init(address, **QUIET)
        except Exception as error:  # Ray's have no common class
            failures.append(error)

    thread = threading.Thread(target=attempt, daemon=True)
    thread.start()
    thread.join(_JOIN_SECONDS)
    if failures:
        raise _refusal(address, failures[0])
    if thread.is_alive():
        raise DataError(f"{_no_node(address)}. If it is a node, that port is not the head's")
