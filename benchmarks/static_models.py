"""`infer` with a static model, against model2vec on the same folder: python benchmarks/static_models.py

It needs model2vec and the `distill` extra, and fetches the teacher from Hugging Face.
"""

import re
import sys

import numpy as np
from harness import (
    THREADS,
    W2VCLI,
    WORK,
    data,
    heading,
    measure,
    megabytes_of,
    read_lines,
    records,
    row,
    warm_text,
    word_corpus,
    write_lines,
)

TEACHER = "hf:sentence-transformers/all-MiniLM-L6-v2"
CORPORA = ("documents/wiki-articles.jsonl.xz", "documents/20news-train.jsonl.xz")
SENTENCE_WORDS = 23
SHORTEST_SENTENCE = 20  # characters
RUNS = 3
PEER = """
import sys
import numpy as np
from model2vec import StaticModel
texts = open(sys.argv[2], encoding="utf-8").read().splitlines()
np.save("theirs.npy", StaticModel.from_pretrained(sys.argv[1]).encode(texts))
"""


def punctuated_sentences():
    for name in CORPORA:
        for record in records(name):
            for sentence in re.split(r"(?<=[.!?])\s+|\n+", record["text"]):
                if len(sentence) > SHORTEST_SENTENCE:
                    yield " ".join(sentence.split())


def plain_sentences():
    """The corpus has no punctuation, so its paragraphs are cut into lines of a sentence's length."""
    for paragraph in read_lines(word_corpus()):
        words = paragraph.split()
        for start in range(0, len(words), SENTENCE_WORDS):
            yield " ".join(words[start : start + SENTENCE_WORDS])


def main():
    texts = [write_lines("plain.txt", plain_sentences()), write_lines("punctuated.txt", punctuated_sentences())]
    peer = write_lines("model2vec_peer.py", [PEER])
    heading(f"on {THREADS} cores", "MB", "w2vcli, s", "model2vec, s", "largest difference")
    for name, corpus in (("tokens", ""), ("phrases", f"{data(CORPORA[0])} --time 60")):
        folder = f"static-{name}"
        if not (WORK / folder).exists():
            measure(f"{W2VCLI} distill {TEACHER} {corpus} -o {folder} --format model2vec")
        measure(f"{W2VCLI} infer {folder} {warm_text()} -o ours.npy")
        for text in texts:
            ours = min(measure(f"{W2VCLI} infer {folder} {text} -o ours.npy").seconds for _ in range(RUNS))
            theirs = min(measure(f"{sys.executable} {peer} {folder} {text}").seconds for _ in range(RUNS))
            difference = np.abs(np.load(WORK / "ours.npy") - np.load(WORK / "theirs.npy")).max()
            figures = (f"{megabytes_of(text):.0f}", f"{ours:.2f}", f"{theirs:.2f}", f"{difference:.1e}")
            row(f"rows for {name}, {text}", *figures)


if __name__ == "__main__":
    main()
