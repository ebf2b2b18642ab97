"""Slow, obvious twins of the kernels: the formulas in float64, one example at a time."""

import math
from typing import NamedTuple

import numpy as np

END = -2


def mix(key, counter):
    """SplitMix64."""
    bits = (key + (counter + 1) * 0x9E3779B97F4A7C15) % 2**64
    bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9 % 2**64
    bits = (bits ^ bits >> 27) * 0x94D049BB133111EB % 2**64
    return bits ^ bits >> 31


def below(bits, bound):
    return (bits >> 32) * bound >> 32


def draw(alias, bits):
    slot = below(bits, len(alias))
    threshold, other = divmod(int(alias[slot]), 2**32)
    return slot if bits % 2**32 < threshold else other


class Kept(NamedTuple):
    word: int
    document: int
    key: int


def subsample(tokens, counts, sample, seed):
    kept, start, document = [], 0, 0
    for place, word in enumerate(tokens):
        if word == END:
            start, document = place + 1, document + 1
        elif word >= 0:
            key, ratio = mix(mix(seed, start), place - start), sample * counts.sum() / counts[word]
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
    loss, of_hidden, of_output = 0.0, np.zeros_like(hidden), np.zeros_like(output)
    for row, sign in targets:
        score = sign * output[row] @ hidden
        loss += math.log1p(math.exp(-score))
        of_hidden += sign / (1 + math.exp(score)) * output[row]
        of_output[row] += sign / (1 + math.exp(score)) * hidden
    return loss, of_hidden, of_output, np.zeros_like(bias)


def softmax(hidden, output, bias, targets):
    [(word, _)] = targets
    shares = np.exp(bias + output @ hidden)
    shares /= shares.sum()
    residual = np.eye(len(bias))[word] - shares
    return -math.log(shares[word]), residual @ output, np.outer(residual, hidden), residual


def examples(network, kept, noise):
    """Each prediction's position, its inputs as (matrix, row) pairs, and its targets."""
    settings, inputs, layer, outputs = network.settings, network.inputs, network.input_layer, network.output_layer
    labels = network.targets.labels
    predicted = [own.word if labels is None else labels[own.document] for own in kept]

    def rows_of(word):
        ngrams = layer.ngram_rows[slice(*layer.ngram_offsets[word : word + 2])] if inputs.subwords else []
        return [("input", layer.first_word + word), *(("input", row) for row in ngrams)]

    def targets_of(word, key):
        targets = [] if settings.loss == "hs" else [(word, 1)]
        if "ns" in settings.loss:
            targets += [(other, -1) for other in noise.send(key) if other != word]
        if "hs" in settings.loss:
            path = outputs.paths[slice(*outputs.path_offsets[word : word + 2])]
            targets += [(turn // 2, -1 if turn % 2 else 1) for turn in path]
        return targets

    for position, (word, document, key) in enumerate(kept):
        reach = inputs.window if inputs.history or inputs.fixed else 1 + below(key, inputs.window)
        places = range(max(position - reach, 0), min(position + 1 + reach * (not inputs.history), len(kept)))
        places = [place for place in places if kept[place].document == document]
        context = [rows_of(kept[place].word) for place in places if place != position and inputs.window]
        own = [[("documents", document)]] * inputs.document
        if inputs.combine:
            padding = [[("input", -1)]] * (inputs.window - len(context)) * (inputs.combine == "concat")
            targets = targets_of(predicted[position], key)
            if rows := sum(own + padding + context, []):
                yield position, rows, targets
        elif settings.negatives_per != "pair" and settings.loss != "softmax":
            targets = targets_of(predicted[position], key) if context + own else []
            yield from ((position, rows, targets) for rows in context + own)
        else:
            for place in places:
                if place != position or own:
                    targets = targets_of(predicted[place], mix(key, place - places[0]))
                    yield position, own[0] if place == position else rows_of(word), targets


def learn(network, weights, kept, noise, rates):
    """Changes `weights`, and returns the summed loss and the number of predictions."""
    combine, total, count = network.inputs.combine or "mean", 0.0, 0
    loss_of = softmax if network.settings.loss == "softmax" else logistic
    for position, inputs, targets in examples(network, kept, noise):
        rate = rates[0] + (rates[1] - rates[0]) * position / len(kept)
        rows = [weights[name][row] for name, row in inputs]
        hidden = np.ravel(rows) if combine == "concat" else getattr(np, combine)(rows, axis=0)
        loss, of_hidden, of_output, of_bias = loss_of(hidden, weights["output"], weights["bias"], targets)
        weights["output"] += rate * of_output
        weights["bias"] += rate * of_bias
        for place, (name, row) in enumerate(inputs):  # under the mean, too, each row gets the whole gradient
            weights[name][row] += rate * (np.split(of_hidden, len(inputs))[place] if combine == "concat" else of_hidden)
        total, count = total + loss, count + 1
    return total, count


def block_examples(network, kept, seed, noise, cycle, uses):
    """Each input's first position in its block, its weighted (offset, position) pairs, and its weighted targets.

    A block has `noise` words. Those of `cycle` blocks are used `uses` times.
    """
    inputs, negative, labels = network.inputs, network.output_layer.negative, network.targets.labels
    predicted = [own.word if labels is None else labels[own.document] for own in kept]

    def with_noise(targets, block):
        first = (block // (cycle * uses) * cycle + block % cycle) * noise
        drawn = [draw(network.output_layer.alias, mix(2**64 - 1 - seed, first + index)) for index in range(noise)]
        return targets + [(word, -negative * sum(weight for _, weight in targets) / noise) for word in drawn]

    def neighbours(position, reach):
        places = range(max(position - reach, 0), position if inputs.history else min(position + reach + 1, len(kept)))
        return [place for place in places if place != position and kept[place].document == kept[position].document]

    block = start = 0
    while start < len(kept) and not inputs.window:
        run = [
            place for place in range(start, min(start + 8, len(kept))) if kept[place].document == kept[start].document
        ]
        yield start, [start], with_noise([(predicted[place], 1) for place in run], block)
        block, start = block + 1, run[-1] + 1
    for position in range(len(kept) if inputs.window else 0):
        if not inputs.combine:
            targets = [
                (predicted[place], 1 if inputs.fixed else 1 - (abs(place - position) - 1) / inputs.window)
                for place in neighbours(position, inputs.window)
            ]
            yield position // 4 * 4, [position], with_noise(targets, position // 4)
            continue
        is_fixed = inputs.history or inputs.fixed
        reach = inputs.window if is_fixed else 1 + below(mix(seed // 2, position // 4 * 4), inputs.window)
        if context := neighbours(position, reach):
            targets = with_noise([(predicted[position], 1)], position // 16 * 4 + position % 4)
            yield position // 16 * 16, [(place - position, place) for place in context], targets


def learn_blocks(network, weights, kept, examples, rates, pace):
    """As `learn`. The offsets' vectors of a positional CBOW learn at `pace` times the rate."""
    inputs, layer, total, count = network.inputs, network.input_layer, 0.0, 0.0

    def rows_at(position):
        word = kept[position].word
        if not inputs.window:
            return "documents", [kept[position].document]
        ngrams = layer.ngram_rows[slice(*layer.ngram_offsets[word : word + 2])] if inputs.subwords else []
        return "input", [layer.first_word + word, *ngrams]

    for start, places, targets in examples:
        rate = rates[0] + (rates[1] - rates[0]) * start / len(kept)
        places = [place if isinstance(place, tuple) else (0, place) for place in places]
        vectors = [weights[name][rows].mean(axis=0) for name, rows in (rows_at(place) for _, place in places)]
        factors = [
            weights["positions"][inputs.window + offset].copy() if inputs.combine == "positional" else 1
            for offset, _ in places
        ]
        hidden = sum(map(np.multiply, vectors, factors)) / (1 if inputs.combine == "sum" else len(places))
        gradient, output = 0, weights["output"].copy()
        for row, weight in targets:
            loss, of_hidden, of_output, _ = logistic(hidden, output, weights["bias"], [(row, np.sign(weight))])
            weights["output"] += rate * abs(weight) * of_output
            gradient, total, count = (
                gradient + abs(weight) * of_hidden,
                total + abs(weight) * loss,
                count + max(weight, 0),
            )
        for (offset, place), vector, factor in zip(places, vectors, factors):
            name, rows = rows_at(place)
            np.add.at(weights[name], rows, rate * gradient * factor)
            if inputs.combine == "positional":
                weights["positions"][inputs.window + offset] += pace * rate * gradient * vector
    return total, count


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
    slopes = np.zeros_like(array)
    for index in np.ndindex(array.shape):
        array[index] += 1e-6
        above = function()
        array[index] -= 2e-6
        slopes[index] = (above - function()) / 2e-6
        array[index] += 1e-6
    return slopes
