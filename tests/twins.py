"""Slow, obvious twins of the kernels: the formulas in float64, one example at a time."""

import itertools
import math
from typing import NamedTuple

import numpy as np

from w2vcli.training.prediction.cbow_learner import longest_stretch

END = -2
BLOCK = 4  # adjacent words that share their noise
COLUMNS = 4  # steps in which a stretch is learnt
RUN = 8  # words that a document predicts in one block


def mix(key, counter):
    """SplitMix64."""
    bits = (key + (counter + 1) * 0x9E3779B97F4A7C15) % 2**64
    bits = (bits ^ (bits >> 30)) * 0xBF58476D1CE4E5B9 % 2**64
    bits = (bits ^ (bits >> 27)) * 0x94D049BB133111EB % 2**64
    return bits ^ (bits >> 31)


def below(bits, bound):
    return ((bits >> 32) * bound) >> 32


def draw(alias, bits):
    slot = below(bits, len(alias))
    threshold, other = divmod(int(alias[slot]), 2**32)
    return slot if bits % 2**32 < threshold else other


class Kept(NamedTuple):
    """A word that subsampling keeps."""

    word: int
    document: int
    key: int


def subsample(tokens, counts, sample, seed):
    kept = []
    start = 0
    document = 0
    for place, word in enumerate(tokens):
        if word == END:
            start = place + 1
            document += 1
        elif word >= 0:
            key = mix(mix(seed, start), place - start)
            ratio = sample * counts.sum() / counts[word]
            if not sample or key % 2**32 < (math.sqrt(ratio) + ratio) * 2**32:
                kept.append(Kept(word, document, key))
    return kept


def noise_sets(alias, negative, length, uses):
    """Send a key, and get the next set: from a list of `length` draws, which is used `uses` times."""
    key = yield
    while True:
        drawn = [draw(alias, mix(key, index)) for index in range(length)]
        for start in list(range(0, length, negative)) * uses:
            key = yield drawn[start : start + negative]


def logistic(hidden, output, bias, targets):
    """The loss, and the log-likelihood's gradients for the input, H and b. `targets` is (row, sign) pairs."""
    loss = 0.0
    of_hidden = np.zeros_like(hidden)
    of_output = np.zeros_like(output)
    for row, sign in targets:
        score = sign * output[row] @ hidden
        loss += math.log1p(math.exp(-score))
        of_hidden += sign / (1 + math.exp(score)) * output[row]
        of_output[row] += sign / (1 + math.exp(score)) * hidden
    return loss, of_hidden, of_output, np.zeros_like(bias)


def softmax(hidden, output, bias, targets):
    """The same for the exact softmax, which has one target."""
    [(word, _)] = targets
    shares = np.exp(bias + output @ hidden)
    shares /= shares.sum()
    residual = np.eye(len(bias))[word] - shares
    return -math.log(shares[word]), residual @ output, np.outer(residual, hidden), residual


def rate_at(rates, position, length):
    first, last = rates
    return first + (last - first) * position / length


def word_rows(network, word):
    """A word's own input row, and those of its n-grams."""
    layer = network.input_layer
    rows = [layer.first_word + word]
    if network.inputs.subwords:
        rows += list(layer.ngram_rows[layer.ngram_offsets[word] : layer.ngram_offsets[word + 1]])
    return rows


def window_at(network, kept, position, reach):
    """The positions of a window within its document, with the centre."""
    last = position if network.inputs.history else min(position + reach, len(kept) - 1)
    places = range(max(position - reach, 0), last + 1)
    return [place for place in places if kept[place].document == kept[position].document]


def neighbours(network, kept, position, reach):
    return [place for place in window_at(network, kept, position, reach) if place != position]


def reach_of(network, bits):
    inputs = network.inputs
    if inputs.history or inputs.fixed or not inputs.window:
        return inputs.window
    return 1 + below(bits, inputs.window)


# The twin of the kernels that run plans. An input is a list of (matrix, row) pairs.


def targets_of(network, word, noise, key):
    """The (row, sign) pairs that the loss scores to predict a word."""
    loss = network.settings.loss
    layer = network.output_layer
    targets = [] if loss == "hs" else [(word, 1)]
    if "ns" in loss:
        targets += [(other, -1) for other in noise.send(key) if other != word]
    if "hs" in loss:
        for turn in layer.paths[layer.path_offsets[word] : layer.path_offsets[word + 1]]:
            targets.append((turn // 2, -1 if turn % 2 else 1))
    return targets


def word_input(network, word):
    return [("input", row) for row in word_rows(network, word)]


def inputs_around(network, kept, position):
    """The input of a position's document, if the model has one, and that of each neighbour."""
    _, document, key = kept[position]
    inputs = [[("documents", document)]] if network.inputs.document else []
    places = neighbours(network, kept, position, reach_of(network, key))
    if network.inputs.combine == "concat":
        inputs += [[("input", -1)]] * (network.inputs.window - len(places))  # the last row pads a short history
    return inputs + [word_input(network, kept[place].word) for place in places]


def context_examples(network, kept, position, noise):
    """All inputs together predict the word."""
    word, _, key = kept[position]
    targets = targets_of(network, word, noise, key)
    rows = list(itertools.chain(*inputs_around(network, kept, position)))
    if rows:
        yield rows, targets


def window_examples(network, kept, position, noise):
    """Each input alone predicts the word, all with the same noise."""
    word, _, key = kept[position]
    inputs = inputs_around(network, kept, position)
    if inputs:
        targets = targets_of(network, word, noise, key)
        for rows in inputs:
            yield rows, targets


def pair_examples(network, kept, position, noise):
    """The word predicts each neighbour, and the document predicts the word, each with noise of its own."""
    word, document, key = kept[position]
    for index, place in enumerate(window_at(network, kept, position, reach_of(network, key))):
        if place != position:
            yield word_input(network, word), targets_of(network, kept[place].word, noise, mix(key, index))
        elif network.inputs.document:
            yield [("documents", document)], targets_of(network, word, noise, mix(key, index))


def examples_for(network):
    if network.inputs.combine:
        return context_examples
    if network.settings.negatives_per == "pair" or network.settings.loss == "softmax":
        return pair_examples
    return window_examples


def learn_example(network, weights, inputs, targets, rate):
    """Change `weights`, and return the loss."""
    combine = network.inputs.combine
    vectors = [weights[name][row] for name, row in inputs]
    combined = {"concat": np.concatenate(vectors), "sum": np.sum(vectors, axis=0)}
    hidden = combined.get(combine, np.mean(vectors, axis=0))
    loss_of = softmax if network.settings.loss == "softmax" else logistic
    loss, of_hidden, of_output, of_bias = loss_of(hidden, weights["output"], weights["bias"], targets)
    weights["output"] += rate * of_output
    weights["bias"] += rate * of_bias
    # Under the mean, too, each row gets the whole gradient.
    gradients = np.split(of_hidden, len(inputs)) if combine == "concat" else itertools.repeat(of_hidden)
    for (name, row), gradient in zip(inputs, gradients):
        weights[name][row] += rate * gradient
    return loss


def learn(network, weights, kept, noise, rates):
    """Change `weights`, and return the summed loss and the number of predictions."""
    examples_at = examples_for(network)
    losses = []
    for position in range(len(kept)):
        rate = rate_at(rates, position, len(kept))
        for inputs, targets in examples_at(network, kept, position, noise):
            losses.append(learn_example(network, weights, inputs, targets, rate))
    return sum(losses), len(losses)


# The twin of the kernels that learn blocks.


class BlockExample(NamedTuple):
    block: int  # its number, which decides the noise
    start: int  # the position whose learning rate it takes
    position: int
    places: list  # the positions whose inputs are combined
    targets: list  # (row, weight) pairs; noise has weights below zero


def document_blocks(network, kept, seed):
    start = 0
    for block in itertools.count():
        if start == len(kept):
            return
        run = [word for word, document, _ in kept[start : start + RUN] if document == kept[start].document]
        yield BlockExample(block, start, start, [start], [(word, 1) for word in run])
        start += len(run)


def skipgram_blocks(network, kept, seed):
    """A neighbour in the band of the word's block has its chance to fall in a window, over its chance to be there."""
    window = network.inputs.window
    reach = window if network.inputs.fixed else max(window - 3, 1)
    band = range(-reach, BLOCK + reach)
    shift = seed // 2 % BLOCK
    for position in range(len(kept)):
        block = (position + shift) // BLOCK
        start = block * BLOCK - shift
        targets = []
        for place in neighbours(network, kept, position, window):
            if place - start in band:
                chance = 1 if network.inputs.fixed else 1 - (abs(place - position) - 1) / window
                in_band = np.mean([column + place - position in band for column in range(BLOCK)])
                targets.append((kept[place].word, chance / in_band))
        yield BlockExample(block, start, position, [position], targets)


def reach_in_stretch(network, bits, position):
    """A stretch's words take the reaches in turn, but those of a positional CBOW all have the drawn one."""
    inputs = network.inputs
    reach = reach_of(network, bits)
    if inputs.history or inputs.fixed or inputs.combine == "positional":
        return reach
    return 1 + (reach - 1 + position) % inputs.window


def cbow_blocks(network, kept, seed):
    """A stretch's words that are COLUMNS apart share noise. PV-DM's stretches end with a document."""
    start = 0
    for first_block in itertools.count(step=COLUMNS):
        if start == len(kept):
            return
        stretch = range(start, min(start + longest_stretch(network), len(kept)))
        if network.inputs.document:
            stretch = [position for position in stretch if kept[position].document == kept[start].document]
        for position in stretch:
            reach = reach_in_stretch(network, mix(seed // 2, first_block), position)
            places = neighbours(network, kept, position, reach)
            if places or network.inputs.document:
                block = first_block + (position - start) % COLUMNS
                yield BlockExample(block, start, position, places, [(kept[position].word, 1)])
        start += len(stretch)


def block_examples(network, kept, seed, noise, cycle, uses):
    """The examples with their noise. A block has `noise` words, and those of `cycle` blocks are used `uses` times."""
    if not network.inputs.window:
        blocks = document_blocks
    elif network.inputs.combine:
        blocks = cbow_blocks
    else:
        blocks = skipgram_blocks
    layer = network.output_layer
    noise_key = 2**64 - 1 - seed
    for example in blocks(network, kept, seed):
        if blocks is skipgram_blocks:  # its noise moves on a little with each block
            first = example.block * noise // uses
        else:
            first = noise * (example.block // (cycle * uses) * cycle + example.block % cycle)
        drawn = [draw(layer.alias, mix(noise_key, first + index)) for index in range(noise)]
        noise_weight = -layer.negative * sum(weight for _, weight in example.targets) / noise
        yield example._replace(targets=example.targets + [(word, noise_weight) for word in drawn])


def learn_targets(weights, hidden, targets, rates):
    """Change the output rows, each at its rate, and return the weighted loss and the input's gradient."""
    output = weights["output"].copy()
    total = 0.0
    gradient = np.zeros_like(hidden)
    for row, weight in targets:
        loss, of_hidden, of_output, _ = logistic(hidden, output, weights["bias"], [(row, np.sign(weight))])
        weights["output"] += rates[row] * abs(weight) * of_output
        gradient += abs(weight) * of_hidden
        total += abs(weight) * loss
    return total, gradient


def learn_block_example(network, weights, kept, example, rate, position_rate_factor):
    """Change `weights`, and return the loss."""
    inputs = network.inputs
    members = []  # each input's matrix, its rows there, and the factor on their rate
    if inputs.window:
        words = [kept[place].word for place in example.places]
        members += [(weights["input"], word_rows(network, word), network.rate_factors.inputs[word]) for word in words]
    if inputs.document:
        members += [(weights["documents"], [kept[example.position].document], 1)]
    vectors = np.array([matrix[rows].mean(axis=0) for matrix, rows, _ in members])
    offsets = [inputs.window + place - example.position for place in example.places]
    factors = weights["positions"][offsets] if inputs.combine == "positional" else np.ones_like(vectors)
    products = vectors * factors
    hidden = products.sum(axis=0) if inputs.combine == "sum" else products.mean(axis=0)

    loss, gradient = learn_targets(weights, hidden, example.targets, rate * network.rate_factors.outputs)
    for (matrix, rows, rate_factor), factor in zip(members, factors):
        np.add.at(matrix, rows, rate * rate_factor * gradient * factor)
    if inputs.combine == "positional":
        weights["positions"][offsets] += position_rate_factor * rate * gradient * vectors
    return loss


def learn_blocks(network, weights, kept, examples, rates, position_rate_factor):
    """As `learn`. The position vectors of a positional CBOW learn at `position_rate_factor` times the rate."""
    total = 0.0
    predictions = 0.0
    for example in examples:
        rate = rate_at(rates, example.start, len(kept))
        total += learn_block_example(network, weights, kept, example, rate, position_rate_factor)
        predictions += sum(weight for _, weight in example.targets if weight > 0)
    return total, predictions


def glove_cell(word, context, biases, log, weight):
    """The loss, and its gradients for the two vectors and for either bias."""
    error = word @ context + biases - log
    return weight * error**2 / 2, weight * error * context, weight * error * word, weight * error


def document_objective(counts, weights, bias, documents, penalty):
    """The document model's objective, and its gradients for E, b and D."""
    scores = bias + documents @ weights.T
    logs = scores - np.log(np.exp(scores).sum(axis=1, keepdims=True))
    residuals = counts - counts.sum(axis=1, keepdims=True) * np.exp(logs)
    value = (counts * logs).sum() - penalty / 2 * ((weights**2).sum() + (documents**2).sum())
    of_documents = residuals @ weights - penalty * documents
    return value, residuals.T @ documents - penalty * weights, residuals.sum(axis=0), of_documents


def finite_differences(function, array):
    """The slope of `function()` along each entry of an array that it reads."""
    slopes = np.zeros_like(array)
    for index in np.ndindex(array.shape):
        array[index] += 1e-6
        above = function()
        array[index] -= 2e-6
        slopes[index] = (above - function()) / 2e-6
        array[index] += 1e-6
    return slopes
