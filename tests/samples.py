"""Synthetic text with topics planted in it. A word's first letter is its topic's."""

import json
import random
from pathlib import Path

import numpy as np

TOPICS = "abcd"


def planted(documents=240, length=60, seed=0):
    """Half of document n's words are of topic n mod 4, and the others are of any topic, or of none (z)."""
    generator = random.Random(seed)

    def word(number):
        letter = generator.choices([topic_of(number), generator.choice(TOPICS), "z"], [0.5, 0.1, 0.4])[0]
        return f"{letter}{generator.randrange(5 if letter == 'z' else 15)}"

    return [" ".join(word(number) for _ in range(length)) for number in range(documents)]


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
