"""Marks for the tests of what Windows has no notion of."""

import os

import pytest


def _needs(what):
    return pytest.mark.skipif(os.name != "posix", reason=f"Windows has no {what}")


needs_file_modes = _needs("modes of files")
needs_fork = _needs("fork")
needs_resource_limits = _needs("resource limits")
needs_signals = _needs("signals that a process can catch from another")
needs_terminal = _needs("pseudo-terminals of this kind")
