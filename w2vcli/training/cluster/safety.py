"""Whoever can talk to a Ray cluster can run code on it. These checks keep a job off one that is open to strangers."""

import contextlib
import ipaddress
import os
from collections.abc import Iterator
from types import ModuleType

from w2vcli.runtime.errors import DataError

OLDEST_RAY = (2, 61)  # the first in which both `ray start` and a driver use a token unasked; setup.cfg has it too


def require_token(ray: ModuleType) -> None:
    """A driver that uses a token is enough, since Ray does not let it join a cluster that has none."""
    release = tuple(int(part) for part in ray.__version__.split(".")[:2])
    if release < OLDEST_RAY:
        oldest = ".".join(map(str, OLDEST_RAY))
        raise DataError(
            f"--cluster needs Ray {oldest} or later, since Ray {ray.__version__} can leave the token missing, and "
            f"anyone may run code on a cluster without one; run `pip install 'ray>={oldest}'` on every machine"
        )
    if not ray._private.authentication.authentication_utils.is_token_auth_enabled():
        raise DataError(
            "--cluster needs Ray's token, since anyone may run code on a cluster without one; unset RAY_AUTH_MODE, "
            "here and wherever you run `ray start`"
        )


def require_private_or_encrypted(address: str, head_ip: str) -> None:
    encrypted = os.environ.get("RAY_USE_TLS", "").lower() in ("1", "true")
    if ipaddress.ip_address(head_ip).is_global and not encrypted:
        raise DataError(
            f"--cluster {address}: {head_ip} is a public address, and the token and the corpus's words would travel "
            "unencrypted; start the cluster on a private network, or with Ray's TLS (RAY_USE_TLS=1)"
        )


@contextlib.contextmanager
def loopback_only(ray: ModuleType) -> Iterator[None]:
    """A Ray that starts within it listens on the loopback address alone. The caller restores the environment.

    Ray's processes read the switch from the environment. This one read it when Ray was imported, whenever that was.
    """
    constants = ray._private.ray_constants
    before = constants.ENABLE_RAY_CLUSTER
    os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"
    constants.ENABLE_RAY_CLUSTER = False
    try:
        node_ip = ray.util.get_node_ip_address()
        if not ipaddress.ip_address(node_ip).is_loopback:
            raise DataError(
                f"--cluster local: Ray {ray.__version__} would listen on {node_ip}, where other machines can reach it; "
                "leave out --cluster, or start a cluster with `ray start`"
            )
        yield
    finally:
        constants.ENABLE_RAY_CLUSTER = before
