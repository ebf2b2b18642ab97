"""w2vcli beside its peers: whole processes, from text on disk to vectors on disk, one at a time.

python benchmarks/peers.py CASE... [--only peers|ours] [--epochs N] [--avx2]

A peer that is not on PATH is left out. With --only, the other side's rows come from the last run.
--epochs shortens the runs of five epochs, on both sides. --avx2 also times ours without AVX-512, which
the peer keeps.
"""

import argparse
import json
import re
import shlex
import shutil
import sys
from pathlib import Path
from typing import NamedTuple

import numpy as np
from harness import (
    AVX2,
    THREADS,
    W2VCLI,
    WORK,
    heading,
    measure,
    records,
    row,
    warm_text,
    word_corpus,
    word_quality,
    write_lines,
)

WIKI = word_corpus()
GENSIM = f"{sys.executable} {Path(__file__).resolve().with_name('gensim_peer.py')}"
EQUAL = "--window 5 --negative 5 --sample 1e-3 --epochs 5 --vectors input"
EQUAL_FOR_DOCUMENTS = "--negative 5 --sample 1e-3 --epochs 20 --lr 0.025 --no-index"
GENSIM_EQUAL = {"vector_size": 100, "negative": 5, "sample": 1e-3, "workers": THREADS}


class Entry(NamedTuple):
    name: str
    command: str
    output: str = ""  # what to score
    program: str = ""  # a peer's, which has to be on PATH

    @property
    def is_ours(self):
        return self.name.startswith("w2vcli")


def gensim(output, **settings):
    settings = GENSIM_EQUAL | {"window": 5, "epochs": 5} | settings
    return Entry("gensim", f"{GENSIM} words {WIKI} {output} {shlex.quote(json.dumps(settings))}", output)


def ours(name, output, flags):
    return Entry(f"w2vcli {name}".strip(), f"{W2VCLI} train {flags} -o {output}", output)


def skipgram():
    intel = "-size 100 -window 5 -negative 5 -sample 1e-3 -iter 5 -min-count 5 -batch-size 11 -binary 1"
    intel += f" -threads {THREADS}"
    equal = f"--model sgns {WIKI} {EQUAL} --lr 0.025"
    return [
        gensim("gensim-sg.bin", sg=1),
        Entry("pWord2Vec", f"pWord2Vec -train {WIKI} -output intel.bin {intel} >/dev/null", "intel.bin", "pWord2Vec"),
        ours("", "sg.bin", equal),
        ours("defaults", "sg-default.bin", f"--model sgns {WIKI}"),
        ours("--preset fast", "fast.bin", f"--model sgns {WIKI} --preset fast"),
        ours("--preset best", "best.bin", f"--model sgns {WIKI} --preset best"),
    ]


def variants():
    """Slower ways to train at the equal settings, after the usual one."""
    equal = f"--model sgns {WIKI} {EQUAL} --lr 0.025"
    return [
        ours("", "sg.bin", equal),
        ours("--negatives-per window", "sg-window.bin", f"{equal} --negatives-per window"),
        ours("--deterministic", "sg-same.bin", f"{equal} --deterministic"),
    ]


def with_both_imports(peer):
    """The peer's program from Python lists, and the same with our import."""
    command = peer.command.replace(" words ", " word-lists ").replace(" documents ", " document-lists ")

    def writing_to(prefix, name, flag=""):
        return Entry(name, command.replace("gensim-", prefix) + flag, peer.output.replace("gensim-", prefix))

    return [writing_to("lists-", "gensim"), writing_to("compat-", "w2vcli.compat.gensim", " --ours")]


def skipgram300():
    flags = f"--model sgns {WIKI} {EQUAL} --lr 0.025 --dim 300"
    return [gensim("gensim-300.bin", sg=1, vector_size=300), ours("", "sg-300.bin", flags)]


def cbow():
    return [
        gensim("gensim-cbow.bin", sg=0, alpha=0.05),
        ours("", "cbow.bin", f"--model cbow {WIKI} {EQUAL} --lr 0.05"),
        ours("defaults", "cbow-default.bin", f"--model cbow {WIKI}"),
        ours("--combine positional", "cbow-positional.bin", f"--model cbow {WIKI} --combine positional"),
    ]


def hs():
    flags = f"--model sgns {WIKI} --loss hs --window 5 --sample 1e-3 --epochs 5 --lr 0.025"
    return [gensim("gensim-hs.bin", sg=1, hs=1, negative=0), ours("", "hs.bin", flags)]


def word2vec():
    flags = f"-train {WIKI} -cbow 1 -size 200 -window 8 -negative 25 -hs 0 -sample 1e-4 -binary 1 -iter 3"
    flags += f" -threads {THREADS}"
    return [
        Entry("word2vec.c", f"word2vec {flags} -output c.bin", "c.bin", "word2vec"),
        Entry("w2vcli word2vec", f"{W2VCLI} word2vec {flags} -output not-c.bin", "not-c.bin"),
    ]


def subwords():
    theirs = f"fasttext skipgram -input {WIKI} -output fasttext -dim 100 -ws 5 -epoch 5 -neg 5 -t 1e-4 -lr 0.05"
    theirs += f" -thread {THREADS}"
    flags = f"--model sgns {WIKI} --subwords 3-6 --window 5 --sample 1e-4 --epochs 5 --lr 0.05"
    return [Entry("fastText", theirs, "fasttext.vec", "fasttext"), ours("", "subwords.w2v", flags)]


def phrases():
    return [
        Entry("word2phrase", f"word2phrase -train {WIKI} -output c-phrases.txt", program="word2phrase"),
        Entry("w2vcli phrases", f"{W2VCLI} phrases {WIKI} -o phrases.txt"),
    ]


def cooc():
    count = f"cooccur -memory 4 -vocab-file stanford-vocab.txt -window-size 10 < {WIKI} > cooccur.bin"
    return [
        Entry("cooccur, shuffle", f"{count} && shuffle -memory 4 < cooccur.bin > shuffled.bin", program="cooccur"),
        Entry("w2vcli cooc", f"{W2VCLI} cooc {WIKI} --vocab vocab.txt -o counts.w2v"),
        Entry("w2vcli cooc --memory 200M", f"{W2VCLI} cooc {WIKI} --vocab vocab.txt -o counts-small.w2v --memory 200M"),
    ]


def vocab():
    return [
        Entry("vocab_count", f"vocab_count -min-count 5 < {WIKI} > stanford-vocab.txt", program="vocab_count"),
        Entry("w2vcli vocab", f"{W2VCLI} vocab {WIKI} -o vocab.txt"),
    ]


def glove():
    """After `vocab` and `cooc`. Our defaults count a wider window themselves, which their time includes."""
    files = "-input-file shuffled.bin -vocab-file stanford-vocab.txt -save-file stanford"
    theirs = f"glove {files} -x-max 10 -iter 15 -vector-size 100 -binary 0 -threads {THREADS}"
    equal = "--model glove --cooc counts.w2v --x-max 10 --epochs 15 --decay 0"
    return [
        Entry("Stanford glove", theirs, "stanford.txt", "glove"),
        ours("", "glove.bin", equal),
        ours("defaults, from the text", "glove-default.bin", f"--model glove {WIKI}"),
    ]


class DocumentEntries(NamedTuple):
    training: list[Entry]
    inference: list[Entry]


def tokenise_posts():
    """gensim's fastest mode needs text that is tokenised already, so both sides get that."""
    from w2vcli.corpus.tokenizers import WORDS

    for part in ("train", "test"):
        if not (WORK / f"news-{part}.txt").exists():
            posts = records(f"documents/20news-{part}.jsonl.xz")
            write_lines(f"news-{part}.txt", [" ".join(WORDS.split(post["text"])) for post in posts])


def paragraphs(model, gensim_settings, our_flags):
    """gensim's entries, and ours for each name in `our_flags`."""
    tokenise_posts()
    settings = shlex.quote(json.dumps(GENSIM_EQUAL | {"epochs": 20} | gensim_settings))
    inferred = f"gensim-{model}.test.npy"
    training = [Entry("gensim", f"{GENSIM} documents news-train.txt gensim-{model} {settings}")]
    inference = [Entry("gensim", f"{GENSIM} infer gensim-{model} news-test.txt {inferred}", inferred)]
    for number, (name, flags) in enumerate(our_flags.items()):
        stem = f"{model}-{number}"
        training.append(Entry(name, f"{W2VCLI} train news-train.txt {flags} -o {stem}.w2v"))
        inference.append(Entry(name, f"{W2VCLI} infer {stem}.w2v news-test.txt -o {stem}.test.npy", f"{stem}.test.npy"))
    return DocumentEntries(training, inference)


def dbow():
    our_flags = {
        "w2vcli": f"--model pv-dbow {EQUAL_FOR_DOCUMENTS}",
        "w2vcli defaults": "--model pv-dbow",
        "w2vcli docmodel": "--model docmodel",
        "w2vcli svd (LSA)": "--model svd --kind bow",
    }
    return paragraphs("dbow", {"dm": 0}, our_flags)


def dm():
    our_flags = {
        "w2vcli": f"--model pv-dm --combine mean --window 5 {EQUAL_FOR_DOCUMENTS}",
        "w2vcli defaults": "--model pv-dm",
    }
    return paragraphs("dm", {"dm": 1, "dm_mean": 1, "window": 5}, our_flags)


CASES = {
    "skipgram": skipgram,
    "variants": variants,
    "skipgram300": skipgram300,
    "cbow": cbow,
    "hs": hs,
    "word2vec": word2vec,
    "subwords": subwords,
    "phrases": phrases,
    "vocab": vocab,
    "cooc": cooc,
    "glove": glove,
    "skipgram-lists": lambda: with_both_imports(skipgram()[0]),
    "cbow-lists": lambda: with_both_imports(cbow()[0]),
    "dbow-lists": lambda: with_both_imports(dbow().training[0]),
    "dbow-lists-infer": lambda: with_both_imports(dbow().inference[0]),
    "dbow": lambda: dbow().training,
    "dbow-infer": lambda: dbow().inference,
    "dm": lambda: dm().training,
    "dm-infer": lambda: dm().inference,
}


def unit_vectors_and_labels(name, part):
    from sklearn.preprocessing import normalize

    labels = [post["label"] for post in records(f"documents/20news-{part}.jsonl.xz")]
    return normalize(np.load(WORK / name)), labels


def document_quality(output):
    """Test accuracy of logistic regression on unit vectors."""
    from sklearn.linear_model import LogisticRegression

    stem = output.removesuffix(".test.npy")
    if (WORK / f"{stem}.w2v").exists():
        measure(f"{W2VCLI} convert {stem}.w2v {stem}.npy --docs")
    classifier = LogisticRegression(C=10, max_iter=1000)
    classifier.fit(*unit_vectors_and_labels(f"{stem}.npy", "train"))
    return f"{classifier.score(*unit_vectors_and_labels(output, 'test')):.1%}"


def quality_of(output):
    if not output:
        return ""
    return document_quality(output) if output.endswith(".npy") else word_quality(output)


def timed(entry, **environment):
    if entry.is_ours:  # a run on a tiny text compiles the kernels first
        small = re.sub(rf"{re.escape(WIKI)}|news-\w+\.txt", warm_text(), entry.command)
        measure(small.replace("counts.w2v", "warm.w2v"), **environment)
    return measure(entry.command, **environment)


def result_of(entry, with_avx2):
    result = timed(entry)._asdict()
    result["quality"] = quality_of(entry.output)
    if with_avx2 and entry.is_ours:
        result["avx2_seconds"] = timed(entry, **AVX2).seconds
    return result


def print_result(name, result, baseline_seconds):
    seconds = result["seconds"]
    avx2_speedup = ""
    if "avx2_seconds" in result:
        avx2_speedup = f"{baseline_seconds / result['avx2_seconds']:.1f}"
    speedup = f"{baseline_seconds / seconds:.1f}"
    row(name, f"{seconds:.1f}", speedup, avx2_speedup, f"{result['megabytes']:.0f}", result["quality"])


def run_case(case, arguments):
    heading(case, "seconds", "times faster", "with AVX2 alone", "peak MB", "quality")
    baseline_seconds = None
    for entry in CASES[case]():
        saved = WORK / f"{case} {entry.name}.json"
        side = "ours" if entry.is_ours else "peers"
        if arguments.only in (None, side) and shutil.which(entry.program or W2VCLI):
            command = re.sub(r'(-epochs? |-iter |"epochs": )5\b', rf"\g<1>{arguments.epochs}", entry.command)
            saved.write_text(json.dumps(result_of(entry._replace(command=command), arguments.avx2)))
        if saved.exists():
            result = json.loads(saved.read_text())
            baseline_seconds = baseline_seconds or result["seconds"]
            print_result(entry.name, result, baseline_seconds)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="+", choices=CASES, metavar="CASE", help=", ".join(CASES))
    parser.add_argument("--only", choices=["peers", "ours"])
    parser.add_argument("--epochs", type=int, default=5)
    parser.add_argument("--avx2", action="store_true")
    arguments = parser.parse_args()
    for case in arguments.cases:
        run_case(case, arguments)


if __name__ == "__main__":
    main()
