"""Cutting vectors into small parts, so that near ones are likely to share a part (a random projection tree)."""

import math

import numpy as np

from w2vcli.runtime.arrays import Array


def random_partition(vectors: Array, rows: Array, most_rows: int, generator: np.random.Generator) -> list[Array]:
    """The rows, halved again and again until no part has over `most_rows`. Each part is sorted.

    Each round halves all parts across the line through two of the vectors, since those show where the vectors spread.
    """
    rounds = math.ceil(math.log2(len(rows) / most_rows))
    ends = vectors[generator.choice(rows, (2, max(rounds, 0)))]
    parts = [rows]
    for places_on_line in (ends[0] - ends[1]) @ vectors.T:
        halves = []
        for part in parts:
            middle = len(part) // 2
            ordered = part[np.argpartition(places_on_line[part], middle)]
            halves += [ordered[:middle], ordered[middle:]]
        parts = halves
    return list(map(np.sort, parts))
