"""The search for copies behind `filter --drop-duplicates` and `query duplicates`: what it finds, and how it scales.

python benchmarks/duplicates.py [planted] [scaling]
"""

import random
import time

import numpy as np
from harness import heading, records, row, run_cases

from w2vcli.runtime.parallel import spans
from w2vcli.search.copy_finder import CopyFinder
from w2vcli.search.duplicates import DEFAULT_MIN_SCORE

BATCH = 4096
CHANGED_SHARE = 0.02
TEMPLATE = (
    "Dear customer, your order {} has left our warehouse and will reach you within three working days. "
    "Please answer this message if nobody will be at home to take the parcel."
)


def originals_of(texts):
    with CopyFinder(DEFAULT_MIN_SCORE) as finder:
        return np.concatenate([finder.add(texts[start:stop]).originals for start, stop in spans(len(texts), BATCH)])


def news_posts():
    return [record["text"] for record in records("documents/20news-train.jsonl.xz")]


def with_changed_words(text, vocabulary, generator):
    words = text.split()
    for place in generator.sample(range(len(words)), max(round(CHANGED_SHARE * len(words)), 1)):
        words[place] = generator.choice(vocabulary)
    return " ".join(words)


def planted():
    posts = news_posts()
    vocabulary = " ".join(posts).split()
    generator = random.Random(1)
    copies = [with_changed_words(post, vocabulary, generator) for post in posts]
    replies = ["> " + post.replace("\n", "\n> ") + "\nI agree." for post in posts]
    heading("after the posts of 20 Newsgroups", "called copies")
    row("the posts themselves, which include reposts", f"{np.mean(originals_of(posts) >= 0):.2%}")
    for name, texts in {"each with 2% of its words changed": copies, "a reply that quotes each": replies}.items():
        originals = originals_of(posts + texts)[len(posts) :]
        row(name, f"{np.mean((originals >= 0) & (originals < len(posts))):.2%}")


def scaling():
    vocabulary = " ".join(news_posts()).split()
    generator = random.Random(1)
    makers = {
        "25 random words": lambda _: " ".join(generator.choices(vocabulary, k=25)),
        "one template with different numbers": TEMPLATE.format,
        "one text": lambda _: TEMPLATE,
    }
    originals_of([TEMPLATE] * BATCH)  # compiles the kernels
    heading("texts", "CPU seconds for 100,000", "for 1,000,000")
    for name, make in makers.items():
        texts = list(map(make, range(1_000_000)))
        seconds = []
        for count in (100_000, 1_000_000):
            start = time.process_time()
            originals_of(texts[:count])
            seconds.append(f"{time.process_time() - start:.2f}")
        row(name, *seconds)


if __name__ == "__main__":
    run_cases([planted, scaling])
