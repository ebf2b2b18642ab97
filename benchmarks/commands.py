"""The commands around training: queries, reading text, and the first run's compiling.

python benchmarks/commands.py [queries] [reading] [compiling]
"""

import sys
import tempfile

import numpy as np
from harness import W2VCLI, WORK, heading, measure, records, run_cases, table, warm_text, word_corpus


def fastest(command, runs=5):
    return min(measure(command).seconds for _ in range(runs))


def queries():
    from gensim.models import KeyedVectors

    vectors = KeyedVectors(300)
    keys = [f"word{number}" for number in range(400_000)]
    vectors.add_vectors(keys, np.random.default_rng(0).standard_normal((len(keys), 300), np.float32))
    vectors.save_word2vec_format(str(WORK / "large.bin"), binary=True)
    vectors.fill_norms()
    vectors.save(str(WORK / "large.kv"))
    (WORK / "words.txt").write_text("\n".join(keys[:1000]))
    measure(f"{W2VCLI} convert large.bin large.w2v")
    script = (
        "from gensim.models import KeyedVectors as K; print(*dict(K.load('large.kv', mmap='r').most_similar('word7')))"
    )
    theirs = fastest(f'{sys.executable} -c "{script}" > theirs.txt')
    ours = fastest(f"{W2VCLI} query nn large.w2v word7 > ours.txt")
    assert (WORK / "theirs.txt").read_text().split() == (WORK / "ours.txt").read_text().split()[2::4]
    many = fastest(f"{W2VCLI} query nn large.w2v < words.txt", 3)
    heading("400,000 × 300", "seconds", "")
    table(
        ["gensim, memory-mapped, one query", f"{theirs:.2f}", ""],
        ["`query nn`, one query", f"{ours:.2f}", f"{theirs / ours:.1f} times faster, same neighbours"],
        ["`query nn`, 1,000 from stdin", f"{many:.2f}", f"the time of {many / ours:.0f} single ones"],
    )


def reading():
    articles = "".join(own["text"] + "\n" for own in records("documents/wiki-articles.jsonl.xz"))
    (WORK / "articles.txt").write_text(articles * 6)
    heading("`vocab`, start-up aside", "MB/s")
    for tokenizer, name in (("whitespace", word_corpus()), ("words", "articles.txt")):
        start, whole = (
            fastest(f"{W2VCLI} vocab {own} --tokenizer {tokenizer} -o v.txt", 3) for own in (warm_text(), name)
        )
        table([f"`{tokenizer}`", f"{(WORK / name).stat().st_size / 1e6 / (whole - start):.0f}"])


def compiling():
    heading("first run", "seconds of compiling")
    for model in ("sgns", "glove", "docmodel"):
        with tempfile.TemporaryDirectory() as cache:
            command = f"{W2VCLI} train --model {model} {warm_text()} -o first.w2v"
            cold, warm = (measure(command, NUMBA_CACHE_DIR=cache).seconds for _ in range(2))
        table([f"`{model}`", f"{cold - warm:.1f}"])


if __name__ == "__main__":
    run_cases([queries, reading, compiling])
