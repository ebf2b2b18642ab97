"""The commands around training: queries, reading text, and the first run's compiling.

python benchmarks/commands.py [queries] [reading] [record_files] [compiling]
"""

import json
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

RECORD_OVERHEAD = 45  # bytes of JSON around a text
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


def write_records(name, texts):
    """Write about 100 MB of records with ids and labels, as JSON Lines and as Parquet, and return the files' names."""
    import pyarrow.parquet

    copies = round(100e6 / sum(len(text) + RECORD_OVERHEAD for text in texts))
    rows = [
        {"id": f"r{number}", "label": f"l{number % 20}", "text": text} for number, text in enumerate(texts * copies)
    ]
    write_lines(f"{name}.jsonl", (json.dumps(fields, ensure_ascii=False) for fields in rows))
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(rows), WORK / f"{name}.parquet")
    return [f"{name}.jsonl", f"{name}.parquet"]


def record_files():
    articles = [article["text"] for article in records("documents/wiki-articles.jsonl.xz")]
    sentences = [sentence for article in articles for sentence in article.split(". ")]
    heading("`vocab`, whole process", "seconds with 1 thread", "with 2", "gain")
    for name in write_records("articles", articles) + write_records("sentences", sentences):
        one = fastest(f"{W2VCLI} vocab {name} -o v.txt --threads 1", runs=3)
        two = fastest(f"{W2VCLI} vocab {name} -o v.txt --threads 2", runs=3)
        row(f"`{name}`", f"{one:.2f}", f"{two:.2f}", f"{one / two:.2f}")


def compiling():
    heading("first run", "seconds of compiling")
    for model in ("sgns", "glove", "docmodel"):
        command = f"{W2VCLI} train --model {model} {warm_text()} -o first.w2v"
        with tempfile.TemporaryDirectory() as cache:
            cold = measure(command, NUMBA_CACHE_DIR=cache)
            warm = measure(command, NUMBA_CACHE_DIR=cache)
        row(f"`{model}`", f"{cold.seconds - warm.seconds:.1f}")


if __name__ == "__main__":
    run_cases([queries, reading, record_files, compiling])
