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


def words(corpus, output, settings):
    model = Word2Vec(corpus_file=corpus, **json.loads(settings))
    model.wv.save_word2vec_format(output, binary=True)


def word_lists(corpus, output, settings):
    model = Word2Vec(sentences(corpus), **json.loads(settings))
    model.wv.save_word2vec_format(output, binary=True)


def save_documents(model, output):
    model.save(output)
    np.save(output + ".npy", model.dv.vectors)


def documents(corpus, output, settings):
    save_documents(Doc2Vec(corpus_file=corpus, **json.loads(settings)), output)


def document_lists(corpus, output, settings):
    tagged = [doc2vec.TaggedDocument(tokens, [number]) for number, tokens in enumerate(sentences(corpus))]
    save_documents(Doc2Vec(tagged, **json.loads(settings)), output)


def infer(model_path, corpus, output):
    model = Doc2Vec.load(model_path)
    with ThreadPoolExecutor(model.workers) as pool:
        np.save(output, list(pool.map(model.infer_vector, sentences(corpus))))


JOBS = {
    "words": words,
    "word-lists": word_lists,
    "documents": documents,
    "document-lists": document_lists,
    "infer": infer,
}

if __name__ == "__main__":
    JOBS[sys.argv[1]](*sys.argv[2:5])
