"""The order of a topic's documents, from the most typical.

Nearness to the topic's centre is not enough. A short text's vector says little and drifts towards some centre, and a
text on no subject in particular is near several centres. So the longer half of a topic comes first, and within each
half a document ranks by its margin: its cosine with its topic's centre, less that with the nearest other centre.
"""

import numpy as np

from w2vcli.runtime.arrays import Array, unit
from w2vcli.search.collection import Collection
from w2vcli.studies.clustering import Clusters


def _lengths(collection: Collection) -> Array:
    """Each document's words, in all languages. Without an index they are not known, and all count as equal."""
    lengths = np.zeros(len(collection.documents))
    for index in collection.indexes.values():
        lengths += index.text_lengths
    return lengths


def _margins(vectors: Array, centres: Array, topic: int) -> Array:
    """`topic` is the row of these vectors' own centre."""
    cosines = unit(vectors) @ centres.T
    to_other_centres = np.delete(cosines, topic, axis=1)
    to_nearest_other = to_other_centres.max(axis=1, initial=-1)
    return np.asarray(cosines[:, topic] - to_nearest_other)


def typical_documents(collection: Collection, clusters: Clusters) -> list[Array]:
    """For each topic, its rows, the most typical first."""
    store = collection.documents.store
    members = [np.flatnonzero(clusters.numbers == topic.number) for topic in clusters.topics]
    centres = unit(np.array([unit(store.rows(rows)).sum(axis=0) for rows in members]))
    lengths = _lengths(collection)
    ordered = []
    for topic, rows in enumerate(members):
        margins = _margins(store.rows(rows), centres, topic)
        is_short = lengths[rows] < np.median(lengths[rows])
        ordered.append(rows[np.lexsort((-margins, is_short))])
    return ordered
