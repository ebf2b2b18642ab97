"""Counting without a branch, for conditions that the CPU could not predict."""

import numpy as np

from w2vcli.kernels.jit import helper


@helper
def one_if(condition: bool) -> np.int64:
    """To keep only some items of a list, a kernel writes each one at `used`, and then adds `one_if(is_kept)` to it."""
    return np.int64(condition)
