"""What the benchmarks share: the data, the measuring of whole processes, and the scoring of their outputs."""

import json
import lzma
import os
import shutil
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

WORK = Path(os.environ.get("W2VCLI_BENCH", ".bench")).resolve()
W2VCLI = str(Path(sys.executable).with_name("w2vcli"))
THREADS = len(os.sched_getaffinity(0))
# These two slow NumPy down, and with it the peers.
_ENVIRONMENT = {
    name: value for name, value in os.environ.items() if name not in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")
}
# A child inherits its parent's peak memory, so commands start from a parent that has next to none.
_LAUNCHER = """
import resource, subprocess, sys, time
started = time.perf_counter()
status = subprocess.call(sys.argv[1], shell=True, stdout=sys.stderr)
print(time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024 / 1e6)
sys.exit(status != 0)
"""


class Run(NamedTuple):
    seconds: float
    megabytes: float  # peak resident memory of the largest process


def data(name):
    if "W2VCLI_DATA" not in os.environ:
        sys.exit("set W2VCLI_DATA to the data folder that docs/benchmarks.md describes")
    return Path(os.environ["W2VCLI_DATA"], name).resolve()


def unpacked(name):
    """A plain copy of a compressed data file."""
    WORK.mkdir(exist_ok=True)
    target = WORK / Path(name).stem
    if not target.exists():
        with lzma.open(data(name)) as source, open(f"{target}.part", "wb") as copy:
            shutil.copyfileobj(source, copy)
        os.replace(f"{target}.part", target)
    return target.name


def measure(command, **environment):
    """Run a shell command in the work folder."""
    WORK.mkdir(exist_ok=True)
    with open(WORK / "last.log", "w") as log:
        launch = [sys.executable, "-S", "-c", _LAUNCHER, command]
        done = subprocess.run(launch, cwd=WORK, env=_ENVIRONMENT | environment, stdout=subprocess.PIPE, stderr=log)
    if done.returncode:
        sys.exit(f"failed: {command}\n{(WORK / 'last.log').read_text(errors='replace')[-2000:]}")
    return Run(*map(float, done.stdout.split()))


def ask(*arguments, stdin=None):
    """The rows that a w2vcli command prints."""
    command = [W2VCLI, *map(str, arguments), "--json", "-q"]
    done = subprocess.run(command, cwd=WORK, input=stdin, stdout=subprocess.PIPE, text=True, check=True)
    return [json.loads(line) for line in done.stdout.splitlines()]


def word_corpus():
    """The name, in the work folder, of the text that word vectors are trained on."""
    if own := os.environ.get("W2VCLI_CORPUS"):
        WORK.mkdir(exist_ok=True)
        return Path(shutil.copyfile(own, WORK / "own.txt")).name
    return unpacked("words/wiki17m.txt.xz")


def warm_text():
    """A tiny corpus, on which a command compiles its kernels before it is timed."""
    WORK.mkdir(exist_ok=True)
    (WORK / "warm.txt").write_text("the kernel cache is warm before anything is timed\n" * 50)
    return "warm.txt"


def word_quality(vectors):
    """Analogies (and apart, those of meaning and of grammar), WordSim-353 and SimLex-999."""
    if "W2VCLI_DATA" not in os.environ:
        return "needs W2VCLI_DATA"
    *sections, total = ask("eval", vectors, data("words/questions-words.txt"), "--restrict", 30000)
    parts = ([row for row in sections if row["section"].startswith("gram") == kind] for kind in (False, True))
    meaning, grammar = (
        sum((row["score"] or 0) * row["answered"] for row in rows) / sum(row["answered"] for row in rows)
        for rows in parts
    )
    wordsim, simlex = (
        row["score"] for row in ask("eval", vectors, data("words/wordsim353.tsv"), data("words/simlex999.txt"))
    )
    return f"{100 * total['score']:.1f}% ({100 * meaning:.1f}, {100 * grammar:.1f}) / {wordsim:.3f} / {simlex:.3f}"


def records(name):
    with (lzma.open if name.endswith(".xz") else open)(data(name), "rt", encoding="utf-8") as lines:
        return [json.loads(line) for line in lines]


def heading(*columns):
    print()
    table(columns, ["---"] * len(columns))


def run_cases(cases):
    """Those named on the command line, or all."""
    for name in sys.argv[1:] or [case.__name__ for case in cases]:
        {case.__name__: case for case in cases}[name]()


def table(*rows):
    for row in rows:
        print("| " + " | ".join(map(str, row)) + " |", flush=True)
