"""Damage and kills, which the suite does a few times and `benchmarks/faults.py` many times.

python -m tests.faults COUNT      in an empty folder: damage that many files, and print each bad outcome
"""

import os
import random
import signal
import subprocess
import sys
import time
from pathlib import Path

from tests import samples
from tests.running import ROOT, run, start

SMALL = "--dim 16 --threads 1 -q"
WRITERS = [
    f"train --model sgns corpus.txt {SMALL} -o out.w2v",
    "convert big.npy out.vec",
    "convert big.npy out.w2v",
    "cooc corpus.txt --kind context -o out.tsv",
    "phrases corpus.txt -o out.txt",
]
# How each file is made, and commands that read its damaged copy.
FILES = {
    "sgns.w2v": (f"train --model sgns --subwords 3 p.jsonl {SMALL} -o {{}}", "query nn {} a1 unseen", "info {}"),
    "dm.w2v": (f"train --model pv-dm --loss ns+hs p.jsonl {SMALL} -o {{}}", "infer {} p.jsonl -o out.npy"),
    "doc.w2v": (f"train --model docmodel p.jsonl {SMALL} -o {{}}", "query search {} a1", "infer {} p.jsonl -o out.npy"),
    "labels.w2v": ("classify fit doc.w2v p.jsonl -o {}", "classify predict {} p.jsonl"),
    "found.w2v": ("index sgns.w2v p.jsonl -o {}", "query search {} a1 --where label=a", "query duplicates {}"),
    "text.w2v": ("vocab p.jsonl --encode {}", f"train --model pv-dbow {{}} {SMALL} -o out.w2v"),
    "counts.w2v": ("cooc p.jsonl -o {}", f"train --model glove --cooc {{}} --epochs 1 {SMALL} -o out.w2v"),
    "bow.w2v": ("cooc p.jsonl --kind bow -o {}", f"train --model docmodel --cooc {{}} --epochs 1 {SMALL} -o out.w2v"),
    **{
        f"counts.{suffix}": (
            "cooc p.jsonl -o {}",
            f"train --model glove --cooc {{}} --vocab counts.columns.txt {SMALL}",
        )
        for suffix in ("bin", "mtx", "npz")
    },
    "run.ckpt": (
        f"train --model sgns p.jsonl {SMALL} --checkpoint {{}}",
        f"train --model sgns p.jsonl {SMALL} --checkpoint {{}} --resume",
    ),
    **{f"v.{suffix}": ("convert sgns.w2v {}", "query nn {} a1") for suffix in ("bin", "vec", "npy", "vec.gz")},
    "fasttext.bin": ("", "query nn {} unseen"),
    "fasttext.ftz": ("", "classify predict {} p.jsonl -k 2", "query nn {} unseen", "fasttext predict-prob {} p.jsonl"),
    "gensim.model": ("", "query nn {} a1 unseen", "info {}", f"train --model cbow p.jsonl --init {{}} {SMALL}"),
    "gensim-docs.model": ("", "query search {} a1", "infer {} p.jsonl -o out.npy"),
    "bags.w2v": (f"train --model supervised p.jsonl {SMALL} -o {{}}", "classify predict {} p.jsonl", "info {}"),
}


def damaged(content, generator):
    """Cut, or altered mostly near its start, where the sizes and offsets are."""
    content = bytearray(content)
    if generator.random() < 0.2:
        return content[: generator.randrange(len(content))]
    for _ in range(generator.choice([1, 1, 2, 8])):
        place = generator.randrange(min(len(content), generator.choice([64, 2000, 6000, len(content)])))
        if chr(content[place]).isdigit() and generator.random() < 0.7:
            content[place] = generator.choice(b"0123456789-")
        else:
            patch = generator.choice([generator.randbytes(1), b"\xff\xff\xff\x7f", b"\xff" * 8, bytes(4)])
            content[place : place + len(patch)] = patch
    return content


def _in_child(line):
    """The exit status and stderr of a command in a forked copy of this process, under 2 GB and 60 s."""
    import resource

    from w2vcli.cli.main import main

    if not (child := os.fork()):
        resource.setrlimit(resource.RLIMIT_AS, (2 << 30, 2 << 30))
        signal.alarm(60)
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
        os.dup2(os.open("stderr", os.O_WRONLY | os.O_CREAT | os.O_TRUNC), 2)
        sys.argv = ["w2vcli", *line.split()]
        main()
    return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), Path("stderr").read_text(errors="replace")


def _save_with_gensim():
    """In a process of its own, so that the children under a limit of memory do not hold gensim too."""
    program = """
from gensim.models import Doc2Vec, FastText, doc2vec
sentences = [[f"a{number}" for number in range(length)] for length in range(2, 9)]
small = {"vector_size": 16, "min_count": 1, "hs": 1}
FastText(sentences, bucket=20, **small).save("gensim.model")
Doc2Vec([doc2vec.TaggedDocument(words, [len(words)]) for words in sentences], **small).save("gensim-docs.model")
"""
    subprocess.run([sys.executable, "-c", program], check=True)


def fuzz(count):
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    import w2vcli.training.job  # noqa: F401  (once, not in every child)

    samples.write_posts("p.jsonl", samples.planted(24))
    for name in ("fasttext.bin", "fasttext.ftz"):
        Path(name).write_bytes((ROOT / "tests/fixtures" / name).read_bytes())
    _save_with_gensim()
    for name, (maker, *_) in FILES.items():
        assert not maker or _in_child(maker.format(name))[0] == 0, maker
    whole = {name: Path(name).read_bytes() for name in FILES}
    refused = 0
    for number in range(count):
        generator = random.Random(number)
        name = list(FILES)[number % len(FILES)]
        Path(name).write_bytes(damaged(whole[name], generator))
        line = generator.choice(FILES[name][1:]).format(name)
        status, said = _in_child(line)
        refused += status != 0
        if status not in (0, 1, 2) or "Traceback" in said or "Warning" in said or (status and "error: " not in said):
            print(f"BAD {number}: {line}: status {status}: {said[-600:]}", flush=True)
    print(f"{count} damaged files, {refused} refused")


def kill_writers(count):
    """How many kills left the old file, the whole new one, or something else."""
    import numpy as np

    samples.write_lines("corpus.txt", samples.planted(400))
    np.save("big.npy", np.random.default_rng(0).random((8000, 100), np.float32))
    samples.write_lines("big.keys.txt", map(str, range(8000)))
    left = {"old": 0, "new": 0, "other": 0}
    for turn, line in enumerate(WRITERS):
        output = Path(line.split()[-1])
        generator = random.Random(turn)
        began = time.monotonic()
        run(line)
        seconds = time.monotonic() - began
        new = output.read_bytes()
        for _ in range(count // len(WRITERS)):
            output.write_bytes(b"old")
            with start(line) as process:
                try:
                    process.wait(seconds * generator.uniform(0.4, 1))
                except subprocess.TimeoutExpired:
                    process.kill()
            left[{b"old": "old", new: "new"}.get(output.read_bytes(), "other")] += 1
    return left


if __name__ == "__main__":
    fuzz(int(sys.argv[1]))
