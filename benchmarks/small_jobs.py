"""Small jobs through gensim's interface, with gensim's import and with ours; and the same for fastText's module.

python benchmarks/small_jobs.py       after `peers.py skipgram dbow-lists`
python benchmarks/small_jobs.py fasttext TEXT MODEL...       one text a call, on the lines of TEXT
"""

import itertools
import sys
import time

import gensim.models
import numpy as np
from harness import WORK, heading, read_lines, row

import w2vcli.compat.fasttext
import w2vcli.compat.gensim.models

CALLS = 2000
ROUNDS = 5  # of which the quickest counts
SHORT_TEXT_WORDS = 12
TOY_KINDS = [{"sg": 0}, {"sg": 1}, {"sg": 1, "hs": 1}, None]  # settings of Word2Vec; None stands for Doc2Vec


def seconds(job, items):
    """The time that a job takes for all items, after one call to warm it up."""
    job(items[0])
    began = time.perf_counter()
    for item in items:
        job(item)
    return time.perf_counter() - began


def figures(models, saved_doc2vec):
    """The seconds of each job with this module of models."""
    posts = [line.split() for line in read_lines("news-test.txt")[:1000]]
    few = [words[:30] for words in posts[:20]]
    tagged = [models.doc2vec.TaggedDocument(words, [number]) for number, words in enumerate(few)]

    def train_toy(number):
        kind = TOY_KINDS[number % len(TOY_KINDS)]
        settings = {"vector_size": 5 + 3 * number, "min_count": 1}
        if kind is None:
            return models.Doc2Vec(tagged, **settings)
        return models.Word2Vec(few, **kind, **settings)

    vectors = models.KeyedVectors.load_word2vec_format(WORK / "gensim-sg.bin", binary=True)
    paragraphs = models.Doc2Vec.load(str(WORK / saved_doc2vec))
    seconds(train_toy, range(len(TOY_KINDS)))
    return {
        "100 toy models of mixed sizes": seconds(train_toy, range(100)),
        "1,000 `most_similar`": seconds(vectors.most_similar, vectors.index_to_key[:1000]),
        "1,000 `infer_vector`, posts": seconds(paragraphs.infer_vector, posts),
        "1,000 `infer_vector`, 10 words": seconds(paragraphs.infer_vector, [words[:10] for words in posts]),
    }


def their_predict(model):
    """fastText 0.9's own `predict` fails under NumPy 2, so this is its compiled part and the making of its result."""

    def predict(text):
        probabilities, labels = zip(*model.f.predict(text + "\n", 1, 0.0, "strict"))
        return labels, np.array(probabilities)

    return predict


def microseconds_a_call(job, items):
    return min(seconds(job, items) for _ in range(ROUNDS)) / len(items) * 1e6


def one_text_a_call(text_path, model_paths):
    import fasttext

    with open(text_path, encoding="utf-8") as file:
        lines = [line.split() for line in itertools.islice(file, CALLS)]
    lines = [[word for word in words if not word.startswith("__label__")] for words in lines]
    words = [word for line in lines for word in line][:CALLS]
    texts = {
        f"{SHORT_TEXT_WORDS} words": [" ".join(line[:SHORT_TEXT_WORDS]) for line in lines],
        "whole lines": [" ".join(line) for line in lines],
    }
    heading("microseconds a call", "fastText", "w2vcli", "ratio")
    for path in model_paths:
        theirs = fasttext.load_model(path)
        ours = w2vcli.compat.fasttext.load_model(path)
        jobs = [("`get_word_vector`", theirs.get_word_vector, ours.get_word_vector, words)]
        for size, items in texts.items():
            jobs.append((f"`get_sentence_vector`, {size}", theirs.get_sentence_vector, ours.get_sentence_vector, items))
            if ours.model == "supervised":
                jobs.append((f"`predict`, {size}", their_predict(theirs), ours.predict, items))
        for name, their_job, our_job, items in jobs:
            their_time = microseconds_a_call(their_job, items)
            our_time = microseconds_a_call(our_job, items)
            row(f"{path}: {name}", f"{their_time:.1f}", f"{our_time:.1f}", f"{our_time / their_time:.2f}")


def gensim_jobs():
    theirs = figures(gensim.models, "lists-dbow")
    ours = figures(w2vcli.compat.gensim.models, "compat-dbow")
    heading("seconds", "gensim", "w2vcli")
    for job in theirs:
        row(job, f"{theirs[job]:.2f}", f"{ours[job]:.2f}")


if __name__ == "__main__":
    if sys.argv[1:2] == ["fasttext"]:
        one_text_a_call(sys.argv[2], sys.argv[3:])
    else:
        gensim_jobs()
