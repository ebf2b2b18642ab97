import configparser
from unittest import mock

import pytest

import w2vcli
from tests.running import ROOT
from tests.simulated_ray import simulated_ray
from w2vcli.training.cluster import safety


@pytest.mark.parametrize("release", ["2.9.3", "2.56.1", "2.60.0"])
def test_a_ray_that_can_leave_the_token_out_is_refused(release, corpus):
    with simulated_ray() as ray, pytest.raises(w2vcli.DataError, match="token missing.*ray>=2.61"):
        ray.__version__ = release
        w2vcli.vocab(corpus, cluster="local")
    assert ray.started == 0


def test_the_extra_admits_no_ray_that_is_refused():
    setup = configparser.ConfigParser()
    setup.read(ROOT / "setup.cfg")
    assert "ray>={}.{}".format(*safety.OLDEST_RAY) in setup["options.extras_require"]["cluster"].split()


def test_a_head_at_a_public_address_needs_encryption(monkeypatch):
    monkeypatch.delenv("RAY_USE_TLS", raising=False)
    for private in ("10.1.2.3", "192.168.0.9", "100.64.0.1", "127.0.0.2", "fd00::1"):
        safety.require_private_or_encrypted("head:6379", private)
    with pytest.raises(w2vcli.DataError, match="public address"):
        safety.require_private_or_encrypted("head:6379", "11.0.0.1")
    monkeypatch.setenv("RAY_USE_TLS", "1")
    safety.require_private_or_encrypted("head:6379", "11.0.0.1")


def test_a_ray_that_would_not_keep_to_loopback_is_not_started(monkeypatch):
    monkeypatch.setenv("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "1")
    ray = mock.Mock(__version__="9.0.0")
    ray._private.ray_constants.ENABLE_RAY_CLUSTER = True
    ray.util.get_node_ip_address.return_value = "10.1.2.3"
    with pytest.raises(w2vcli.DataError, match="would listen on 10.1.2.3"), safety.loopback_only(ray):
        pass
    assert ray._private.ray_constants.ENABLE_RAY_CLUSTER is True
