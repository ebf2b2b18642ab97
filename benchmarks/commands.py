"""The commands around training: queries, reading text, and the first run's compiling.

python benchmarks/commands.py [queries] [reading] [compiling]
"""

import sys
import tempfile

import numpy as np
from harness import (
    W2VCLI,
    WORK,
    ask,
    fastest,
    heading,
    measure,
    megabytes_of,
    read_lines,
    records,
    row,
    run_cases,
    warm_text,
    word_corpus,
    write_lines,
)

GENSIM_QUERY = """
from gensim.models import KeyedVectors
for key, _ in KeyedVectors.load("large.kv", mmap="r").most_similar("word7"):
    print(key)
"""


def write_large_vectors():
    """Write 400,000 random vectors in gensim's format and in ours, and return their keys."""
    from gensim.models import KeyedVectors

    vectors = KeyedVectors(300)
    keys = [f"word{number}" for number in range(400_000)]
    vectors.add_vectors(keys, np.random.default_rng(0).standard_normal((len(keys), 300), np.float32))
    vectors.save_word2vec_format(str(WORK / "large.bin"), binary=True)
    vectors.fill_norms()
    vectors.save(str(WORK / "large.kv"))
    measure(f"{W2VCLI} convert large.bin large.w2v")
    return keys


def queries():
    write_lines("gensim_query.py", [GENSIM_QUERY])
    write_lines("words.txt", write_large_vectors()[:1000])
    theirs = fastest(f"{sys.executable} gensim_query.py > theirs.txt", runs=5)
    ours = fastest(f"{W2VCLI} query nn large.w2v word7", runs=5)
    many = fastest(f"{W2VCLI} query nn large.w2v < words.txt", runs=3)
    assert read_lines("theirs.txt") == [answer["key"] for answer in ask("query", "nn", "large.w2v", "word7")]
    heading("400,000 × 300", "seconds", "")
    row("gensim, memory-mapped, one query", f"{theirs:.2f}", "")
    row("`query nn`, one query", f"{ours:.2f}", f"{theirs / ours:.1f} times faster, same neighbours")
    row("`query nn`, 1,000 from stdin", f"{many:.2f}", f"the time of {many / ours:.0f} single ones")


def reading():
    articles = [article["text"] for article in records("documents/wiki-articles.jsonl.xz")]
    write_lines("articles.txt", articles * 6)
    heading("`vocab`, start-up aside", "MB/s")
    for tokenizer, name in (("whitespace", word_corpus()), ("words", "articles.txt")):
        command = f"{W2VCLI} vocab --tokenizer {tokenizer} -o v.txt"
        start_up = fastest(f"{command} {warm_text()}", runs=3)
        whole = fastest(f"{command} {name}", runs=3)
        row(f"`{tokenizer}`", f"{megabytes_of(name) / (whole - start_up):.0f}")


def compiling():
    heading("first run", "seconds of compiling")
    for model in ("sgns", "glove", "docmodel"):
        command = f"{W2VCLI} train --model {model} {warm_text()} -o first.w2v"
        with tempfile.TemporaryDirectory() as cache:
            cold = measure(command, NUMBA_CACHE_DIR=cache)
            warm = measure(command, NUMBA_CACHE_DIR=cache)
        row(f"`{model}`", f"{cold.seconds - warm.seconds:.1f}")


if __name__ == "__main__":
    run_cases([queries, reading, compiling])
