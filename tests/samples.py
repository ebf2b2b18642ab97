"""Synthetic text with topics planted in it. A word's first letter is its topic's."""

import json
import random
from pathlib import Path

import numpy as np

TOPICS = "abcd"


def planted(documents=240, length=40, seed=0):
    """Document n is on topic n mod 4, but for a fifth of its words, which all topics share."""
    generator = random.Random(seed)
    return [
        " ".join(
            f"z{generator.randrange(5)}" if generator.random() < 0.2 else f"{topic_of(number)}{generator.randrange(15)}"
            for _ in range(length)
        )
        for number in range(documents)
    ]


def topic_of(number):
    return TOPICS[number % len(TOPICS)]


def write_lines(path, lines):
    Path(path).write_text("".join(line + "\n" for line in lines), "utf-8")
    return Path(path)


def write_posts(path, texts):
    posts = ({"id": f"{topic_of(n)}-{n}", "label": topic_of(n), "text": text} for n, text in enumerate(texts))
    return write_lines(path, map(json.dumps, posts))


def purity(vectors, topics, others=None, other_topics=None):
    """The share of vectors whose nearest neighbour, among the rest or among `others`, has their topic."""
    alone = others is None
    others, other_topics = (vectors, topics) if alone else (others, other_topics)
    cosines = vectors @ (others / np.linalg.norm(others, axis=1, keepdims=True)).T
    if alone:
        np.fill_diagonal(cosines, -np.inf)
    return np.mean(np.array(list(other_topics))[cosines.argmax(axis=1)] == np.array(list(topics)))


def word_purity(model):
    words = [word for word in model.keys if word[0] in TOPICS]
    return purity(np.array([model[word] for word in words]), [word[0] for word in words])
