"""`infer` with a static model, against model2vec on the same folder: python benchmarks/static_models.py

It needs model2vec and the `distill` extra, and fetches the teacher from Hugging Face.
"""

import re
import sys

import numpy as np
from harness import THREADS, W2VCLI, WORK, data, heading, measure, megabytes_of, records, row, warm_text, write_lines

TEACHER = "hf:sentence-transformers/all-MiniLM-L6-v2"
CORPORA = ("documents/wiki-articles.jsonl.xz", "documents/20news-train.jsonl.xz")
CHARACTERS = 30_000_000
SHORTEST_SENTENCE = 20  # characters
RUNS = 3
PEER = """
import sys
import numpy as np
from model2vec import StaticModel
texts = open(sys.argv[2], encoding="utf-8").read().splitlines()
np.save("theirs.npy", StaticModel.from_pretrained(sys.argv[1]).encode(texts))
"""


def sentences():
    size = 0
    for name in CORPORA:
        for record in records(name):
            for sentence in re.split(r"(?<=[.!?])\s+|\n+", record["text"]):
                if len(sentence) > SHORTEST_SENTENCE and size < CHARACTERS:
                    size += len(sentence)
                    yield " ".join(sentence.split())


def main():
    text = write_lines("sentences.txt", sentences())
    peer = write_lines("model2vec_peer.py", [PEER])
    heading(f"{megabytes_of(text):.0f} MB on {THREADS} cores", "w2vcli, s", "model2vec, s", "largest difference")
    for name, corpus in (("tokens", ""), ("phrases", f"{data(CORPORA[0])} --time 60")):
        folder = f"static-{name}"
        if not (WORK / folder).exists():
            measure(f"{W2VCLI} distill {TEACHER} {corpus} -o {folder} --format model2vec")
        measure(f"{W2VCLI} infer {folder} {warm_text()} -o ours.npy")
        ours = min(measure(f"{W2VCLI} infer {folder} {text} -o ours.npy").seconds for _ in range(RUNS))
        theirs = min(measure(f"{sys.executable} {peer} {folder} {text}").seconds for _ in range(RUNS))
        difference = np.abs(np.load(WORK / "ours.npy") - np.load(WORK / "theirs.npy")).max()
        row(f"rows for {name}", f"{ours:.2f}", f"{theirs:.2f}", f"{difference:.1e}")


if __name__ == "__main__":
    main()
