"""The search for copies behind `filter --drop-duplicates` and `query duplicates`: what it finds, and how it scales.

python benchmarks/duplicates.py [planted] [other_texts] [scaling]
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
FEWEST_WORDS = 20  # a shorter text with a changed word is no copy, by design
TEMPLATE = (
    "Dear customer, your order {} has left our warehouse and will reach you within three working days. "
    "Please answer this message if nobody will be at home to take the parcel."
)


def originals_of(texts):
    with CopyFinder(DEFAULT_MIN_SCORE) as finder:
        return np.concatenate([finder.add(texts[start:stop]).originals for start, stop in spans(len(texts), BATCH)])


def texts_of(*names):
    return [record["text"] for name in names for record in records(name)]


def news_posts():
    return texts_of("documents/20news-train.jsonl.xz")


def with_changed_words(text, vocabulary, generator):
    words = text.split()
    for place in generator.sample(range(len(words)), max(round(CHANGED_SHARE * len(words)), 1)):
        words[place] = generator.choice(vocabulary)
    return " ".join(words)


def with_mixed_edits(text, vocabulary, generator):
    """As many words as `with_changed_words` changes are replaced, removed, or get another before them."""
    words = text.split()
    for _ in range(max(round(CHANGED_SHARE * len(words)), 1)):
        place = generator.randrange(len(words))
        removed, added = generator.choice([(1, 1), (1, 0), (0, 1)])
        words[place : place + removed] = generator.choices(vocabulary, k=added)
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


def other_texts():
    articles = texts_of("documents/wiki-articles.jsonl.xz")
    corpora = {
        "test posts": texts_of("documents/20news-test.jsonl.xz"),
        "Wikipedia paragraphs": [line for article in articles[:300] for line in article.splitlines()],
        "abstracts": texts_of("retrieval/med-documents.jsonl", "retrieval/cranfield-documents.jsonl"),
    }
    heading(f"texts of {FEWEST_WORDS} words or more", "texts", "joined", "found: words replaced", "mixed edits")
    for name, corpus in corpora.items():
        texts = [text for text in corpus if len(text.split()) >= FEWEST_WORDS]
        vocabulary = " ".join(texts).split()
        generator = random.Random(2)
        shares = [np.mean(originals_of(texts) >= 0)]
        for edit in (with_changed_words, with_mixed_edits):
            copies = [edit(text, vocabulary, generator) for text in texts]
            originals = originals_of(texts + copies)[len(texts) :]
            shares.append(np.mean((originals >= 0) & (originals < len(texts))))
        row(name, f"{len(texts):,}", *(f"{share:.2%}" for share in shares))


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
    run_cases([planted, other_texts, scaling])
