"""Static models that `w2vcli distill` makes from all-MiniLM-L6-v2, with and without a corpus.

python benchmarks/distillation.py [quality]
"""

import numpy as np
from harness import THREADS, W2VCLI, WORK, data, heading, measure, row, run_cases, word_quality
from scipy.stats import spearmanr
from sentence_transformers import SentenceTransformer
from sklearn.feature_extraction.text import TfidfVectorizer

import w2vcli

TEACHER = "sentence-transformers/all-MiniLM-L6-v2"
CORPORA = {"none": None, "Wikipedia articles": "documents/wiki-articles.jsonl.xz"}
OTHER_DOMAINS = {"captions": "multilingual/multi30k-val.en.txt", "news": "multilingual/ntrex.en.txt"}


class Pairs:
    """Each sentence with the one that shares most words with it, and the teacher's cosines of those pairs."""

    def __init__(self, name, teacher):
        self.texts = data(name).read_text(encoding="utf-8").splitlines()
        words = TfidfVectorizer().fit_transform(self.texts)
        overlaps = (words @ words.T).toarray()
        np.fill_diagonal(overlaps, -1)
        self.partners = overlaps.argmax(axis=1)
        self.expected = self.cosines(teacher.encode(self.texts))

    def cosines(self, vectors):
        directions = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
        return np.sum(directions * directions[self.partners], axis=1)

    def agreement(self, model):
        return f"{spearmanr(self.cosines(model.infer(self.texts)), self.expected).statistic:.3f}"


def quality():
    teacher = SentenceTransformer(TEACHER, device="cpu")
    domains = [Pairs(name, teacher) for name in OTHER_DOMAINS.values()]
    heading("corpus", "seconds", *(f"Spearman with the teacher, {name}" for name in OTHER_DOMAINS), "words")
    for label, name in CORPORA.items():
        corpus = data(name) if name else ""
        run = measure(f"{W2VCLI} distill hf:{TEACHER} {corpus} -o distilled.w2v --threads {THREADS}")
        model = w2vcli.load(WORK / "distilled.w2v")
        row(label, f"{run.seconds:.0f}", *(pairs.agreement(model) for pairs in domains), word_quality("distilled.w2v"))


if __name__ == "__main__":
    run_cases([quality])
