"""How `--loss hs` is calibrated. Scaling a tree's scores would reorder its labels, so its probabilities get a power."""

import numpy as np

from w2vcli.runtime.arrays import Array

LEADING = 16  # labels whose probabilities the power changes one by one; all others follow the last of those
_LEAST_PROBABILITY = 1e-38  # about the least of a float32


def sharpened(probabilities: Array, exponent: float, label_count: int) -> Array:
    """Raise probabilities to a power, and scale them so that those of all labels sum to 1 again.

    A row has a document's LEADING probabilities at least, best first.
    """
    probabilities = np.maximum(probabilities.astype(np.float64), _LEAST_PROBABILITY)
    leading = probabilities[:, :LEADING]
    last_leading = leading[:, -1:]
    other_labels = label_count - leading.shape[1]
    rest = np.clip(1 - leading.sum(axis=1, keepdims=True), 0, other_labels * last_leading)
    gains = (np.maximum(probabilities, last_leading) / probabilities[:, :1]) ** (exponent - 1)
    raised = probabilities * gains
    total = raised[:, :LEADING].sum(axis=1, keepdims=True) + rest * gains[:, -1:]
    return (raised / total).astype(np.float32)
