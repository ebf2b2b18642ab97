"""Small jobs through gensim's interface, with gensim's import and with ours.

python benchmarks/small_jobs.py       after `peers.py skipgram dbow-lists`
"""

import time

import gensim.models as theirs
from harness import WORK, heading, table

import w2vcli.compat.gensim.models as ours


def seconds(job, items):
    job(items[0])
    began = time.perf_counter()
    for item in items:
        job(item)
    return time.perf_counter() - began


def figures(models, saved):
    posts = [line.split() for line in (WORK / "news-test.txt").read_text().splitlines()[:1000]]
    few = [words[:30] for words in posts[:20]]
    tagged = [models.doc2vec.TaggedDocument(words, [number]) for number, words in enumerate(few)]

    def toy(number):
        kind, settings = number % 4, {"vector_size": 5 + 3 * number, "min_count": 1}
        return (
            models.Doc2Vec(tagged, **settings)
            if kind == 3
            else models.Word2Vec(few, sg=kind > 0, hs=kind == 2, **settings)
        )

    vectors = models.KeyedVectors.load_word2vec_format(WORK / "gensim-sg.bin", binary=True)
    paragraphs = models.Doc2Vec.load(str(WORK / saved))
    seconds(toy, range(4))
    return [
        seconds(toy, range(100)),
        seconds(vectors.most_similar, vectors.index_to_key[:1000]),
        seconds(paragraphs.infer_vector, posts),
        seconds(paragraphs.infer_vector, [words[:10] for words in posts]),
    ]


if __name__ == "__main__":
    jobs = [
        "100 toy models of mixed sizes",
        "1,000 `most_similar`",
        "1,000 `infer_vector`, posts",
        "1,000 `infer_vector`, 10 words",
    ]
    heading("seconds", "gensim", "w2vcli")
    table(
        *(
            [job, f"{a:.2f}", f"{b:.2f}"]
            for job, a, b in zip(jobs, figures(theirs, "lists-dbow"), figures(ours, "compat-dbow"))
        )
    )
