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
# With these, the kernels are compiled as for a CPU that lacks AVX-512.
AVX2 = {"NUMBA_CPU_NAME": "znver3", "NUMBA_CPU_FEATURES": "+avx,+avx2,+fma,+f16c,+bmi,+bmi2,+lzcnt,+popcnt"}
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


def fastest(command, runs):
    """The seconds of the quickest of several runs."""
    return min(measure(command).seconds for _ in range(runs))


def ask(*arguments):
    """The rows that a w2vcli command prints."""
    command = [W2VCLI, *map(str, arguments), "--json", "-q"]
    done = subprocess.run(command, cwd=WORK, stdout=subprocess.PIPE, text=True, check=True)
    return [json.loads(line) for line in done.stdout.splitlines()]


def training_of(corpus, model, **options):
    """A run in this process that has yet to start, for benchmarks that need its stages or its trainer."""
    from w2vcli.api.options import Options
    from w2vcli.api.training_job import training_for
    from w2vcli.corpus.sources import source_of

    return training_for(source_of(corpus), model, None, Options(options))


def word_corpus():
    """The name, in the work folder, of the text that word vectors are trained on."""
    given = os.environ.get("W2VCLI_CORPUS")
    if given:
        WORK.mkdir(exist_ok=True)
        shutil.copyfile(given, WORK / "given.txt")
        return "given.txt"
    return unpacked("words/wiki17m.txt.xz")


def warm_text():
    """A tiny corpus, on which a command compiles its kernels before it is timed."""
    return write_lines("warm.txt", ["the kernel cache is warm before anything is timed"] * 50)


def _accuracy(sections):
    correct = sum((part["score"] or 0) * part["answered"] for part in sections)
    return correct / sum(part["answered"] for part in sections)


def word_quality(vectors):
    """Analogies (and apart, those of meaning and of grammar), WordSim-353 and SimLex-999."""
    if "W2VCLI_DATA" not in os.environ:
        return "needs W2VCLI_DATA"
    *sections, total = ask("eval", vectors, data("words/questions-words.txt"), "--restrict", 30000)
    meaning = _accuracy([part for part in sections if not part["section"].startswith("gram")])
    grammar = _accuracy([part for part in sections if part["section"].startswith("gram")])
    wordsim, simlex = ask("eval", vectors, data("words/wordsim353.tsv"), data("words/simlex999.txt"))
    analogies = f"{total['score']:.1%} ({100 * meaning:.1f}, {100 * grammar:.1f})"
    return f"{analogies} / {wordsim['score']:.3f} / {simlex['score']:.3f}"


def records(name):
    """The records of a JSON Lines file in the data folder."""
    opener = lzma.open if name.endswith(".xz") else open
    with opener(data(name), "rt", encoding="utf-8") as lines:
        return [json.loads(line) for line in lines]


def write_lines(name, lines):
    """Write a text file in the work folder, and return its name."""
    WORK.mkdir(exist_ok=True)
    with open(WORK / name, "w", encoding="utf-8") as file:
        file.writelines(f"{line}\n" for line in lines)
    return name


def read_lines(name):
    return (WORK / name).read_text(encoding="utf-8").splitlines()


def megabytes_of(name):
    return (WORK / name).stat().st_size / 1e6


def row(*cells):
    """Print a row of a Markdown table."""
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def heading(*columns):
    print()
    row(*columns)
    row(*["---"] * len(columns))


def run_cases(cases):
    """Run the functions that the command line names, or all of them."""
    by_name = {case.__name__: case for case in cases}
    for name in sys.argv[1:] or by_name:
        by_name[name]()
