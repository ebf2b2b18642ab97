"""A gensim program, as one process from text on disk to vectors on disk. With --ours, only its import differs.

python gensim_peer.py words CORPUS OUT.bin '{"sg": 1}'          in gensim's fastest mode, `corpus_file`
python gensim_peer.py documents CORPUS OUT.model '{"dm": 0}'
python gensim_peer.py infer MODEL CORPUS OUT.npy
python gensim_peer.py word-lists | document-lists ...           the same from Python lists
"""

import json
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np

if sys.argv[-1] == "--ours":
    from w2vcli.compat.gensim.models import Doc2Vec, Word2Vec, doc2vec
else:
    from gensim.models import Doc2Vec, Word2Vec, doc2vec


def sentences(corpus):
    with open(corpus, encoding="utf-8") as lines:
        return [line.split() for line in lines]


def words(corpus, output, settings, as_lists):
    text = {"sentences": sentences(corpus)} if as_lists else {"corpus_file": corpus}
    Word2Vec(**text, **json.loads(settings)).wv.save_word2vec_format(output, binary=True)


def documents(corpus, output, settings, as_lists):
    tagged = (
        [doc2vec.TaggedDocument(own, [number]) for number, own in enumerate(sentences(corpus))] if as_lists else None
    )
    model = Doc2Vec(tagged, None if as_lists else corpus, **json.loads(settings))
    model.save(output)
    np.save(output + ".npy", model.dv.vectors)


def infer(model_path, corpus, output, _):
    model = Doc2Vec.load(model_path)
    with ThreadPoolExecutor(model.workers) as pool:
        np.save(output, list(pool.map(model.infer_vector, sentences(corpus))))


if __name__ == "__main__":
    jobs = {"words": words, "word-lists": words, "documents": documents, "document-lists": documents, "infer": infer}
    jobs[sys.argv[1]](*sys.argv[2:5], sys.argv[1].endswith("lists"))
