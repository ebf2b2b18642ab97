"""The output rows of gensim's saved models, as our networks lay them out."""

import numpy as np

from w2vcli.formats.gensim_models import GensimModel
from w2vcli.formats.pickles import damaged
from w2vcli.runtime.arrays import Array
from w2vcli.training.prediction.huffman import huffman_turns


def _in_our_parts(model: GensimModel, rows: Array) -> Array:
    """dm_concat joins the tags, the words before and those after. We join the document and the words before."""
    dimension = model.words.vectors.shape[1]
    if rows.shape[1] == dimension:
        return rows
    first_word = int(model.settings["dm_tag_count"]) * dimension
    before = rows[:, first_word : first_word + int(model.settings["window"]) * dimension]
    return np.concatenate([rows[:, :dimension], before], axis=1)


def _path_sums(model: GensimModel, nodes: Array) -> Array:
    """For each word, the sum of the rows on its path in gensim's tree, each signed by the branch taken."""
    expandos = model.words.expandos
    sums = np.zeros(nodes.shape, np.float32)
    for word, (code, point) in enumerate(zip(expandos.get("code", ()), expandos.get("point", ()))):
        if not isinstance(point, np.ndarray):  # a word that was added after the tree was built
            continue
        is_path = isinstance(code, np.ndarray) and code.shape == point.shape == (point.size,)
        is_path = is_path and code.dtype.kind in "iu" and point.dtype.kind in "iu"
        if not is_path or not ((point >= 0) & (point < len(nodes))).all():
            raise damaged(model.source.path, "a word's path in its tree is wrong")
        sums[word] = np.where(code == 0, 1, -1) @ nodes[point]
    return sums


def _for_our_tree(sums: Array, counts: Array) -> Array:
    """The nodes' rows that give each word the same sum along its path in our tree, but for one shift of them all.

    gensim breaks ties between counts in another way, so its tree has other nodes. To first order, a word's
    log-probability is a constant plus half the product of the input with that sum, so the predictions stay near.
    A node's row is half the difference of its children's sums, and its sum is their mean. Equal trees get equal rows.
    """
    size = len(counts)
    leaves = np.argsort(counts, kind="stable")
    turns = huffman_turns(counts, leaves, leaves_first=True)
    children = np.argsort(turns)[1:].reshape(-1, 2)  # the root comes first, and is no child
    nodes = np.zeros_like(sums)
    sums = np.concatenate([sums[leaves], nodes])
    for parent, (left, right) in enumerate(children.tolist()):
        nodes[parent] = (sums[left] - sums[right]) / 2
        sums[size + parent] = (sums[left] + sums[right]) / 2
    return nodes


def target_rows(model: GensimModel) -> Array | None:
    """Of negative sampling."""
    return None if model.targets is None else _in_our_parts(model, model.targets)


def node_rows(model: GensimModel) -> Array | None:
    """Of the hierarchical softmax, with one spare row, as in gensim."""
    if model.nodes is None or not len(model.nodes) or "count" not in model.words.expandos:
        return None
    with np.errstate(all="ignore"):
        sums = _path_sums(model, _in_our_parts(model, model.nodes))
        return _for_our_tree(sums, model.words.expandos["count"].astype(np.int64))
