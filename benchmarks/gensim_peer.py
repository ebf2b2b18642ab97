"""gensim in its fastest mode (`corpus_file`), as one process from text on disk to vectors on disk.

python gensim_peer.py words CORPUS OUT.bin '{"sg": 1}'
python gensim_peer.py documents CORPUS OUT.model '{"dm": 0}'
python gensim_peer.py infer MODEL CORPUS OUT.npy
"""

import json
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from gensim.models import Doc2Vec, Word2Vec


def words(corpus, output, settings):
    Word2Vec(corpus_file=corpus, **json.loads(settings)).wv.save_word2vec_format(output, binary=True)


def documents(corpus, output, settings):
    model = Doc2Vec(corpus_file=corpus, **json.loads(settings))
    model.save(output)
    np.save(output + ".npy", model.dv.vectors)


def infer(model_path, corpus, output):
    model = Doc2Vec.load(model_path)
    with open(corpus, encoding="utf-8") as lines, ThreadPoolExecutor(model.workers) as pool:
        np.save(output, list(pool.map(lambda line: model.infer_vector(line.split()), lines)))


if __name__ == "__main__":
    {"words": words, "documents": documents, "infer": infer}[sys.argv[1]](*sys.argv[2:])
