"""Small jobs through gensim's interface, with gensim's import and with ours.

python benchmarks/small_jobs.py       after `peers.py skipgram dbow-lists`
"""

import time

import gensim.models
from harness import WORK, heading, read_lines, row

import w2vcli.compat.gensim.models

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


def main():
    theirs = figures(gensim.models, "lists-dbow")
    ours = figures(w2vcli.compat.gensim.models, "compat-dbow")
    heading("seconds", "gensim", "w2vcli")
    for job in theirs:
        row(job, f"{theirs[job]:.2f}", f"{ours[job]:.2f}")


if __name__ == "__main__":
    main()
