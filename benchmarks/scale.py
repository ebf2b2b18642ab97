"""Ten times the input: time should grow in proportion, and memory hardly at all.

python benchmarks/scale.py [text] [documents] [distinct]
"""

import json

from harness import W2VCLI, WORK, heading, measure, read_lines, records, row, run_cases, word_corpus, write_lines


def compare(name, small, large):
    one = measure(small)
    ten = measure(large)
    times = f"{one.seconds:.1f} → {ten.seconds:.1f} ({ten.seconds / one.seconds:.1f}×)"
    memory = f"{one.megabytes:.0f} → {ten.megabytes:.0f} ({ten.megabytes / one.megabytes:.2f}×)"
    row(name, times, memory)


def text():
    """Ten times --min-count keeps the vocabulary the same."""
    whole = (WORK / word_corpus()).read_bytes()
    heading("ten times the text", "seconds", "peak MB")
    for shape, content in (("", whole), (", one line", whole.replace(b"\n", b" "))):
        (WORK / "one.txt").write_bytes(content)
        (WORK / "ten.txt").write_bytes(content * 10)
        for command in ("vocab", "cooc", "train --model sgns --epochs 1"):
            line = f"{W2VCLI} {command} -o scale.out"
            compare(f"`{command}`{shape}", f"{line} one.txt --min-count 5", f"{line} ten.txt --min-count 50")
    for name in ("one.txt", "ten.txt", "scale.out"):
        (WORK / name).unlink()


def documents():
    posts = [json.dumps({"text": post["text"]}) for post in records("documents/20news-train.jsonl.xz")]
    write_lines("one.jsonl", posts)
    write_lines("ten.jsonl", posts * 10)
    heading("ten times the documents", "seconds", "peak MB")
    for model in ("pv-dbow --epochs 3 --sample 1e-3", "docmodel --epochs 2"):
        line = f"{W2VCLI} train --model {model} --tokenizer words --no-index -o scale.w2v"
        compare(f"`{model}`", f"{line} one.jsonl --min-count 5", f"{line} ten.jsonl --min-count 50")


def distinct():
    """Thirty million words, of which every thousandth occurs twice."""
    measure("(seq 30000000; seq 1000 1000 30000000) > distinct.txt")
    run = measure(f"{W2VCLI} vocab distinct.txt --min-count 2 --memory 500M -o scale.out")
    assert read_lines("scale.out") == sorted(f"{number}000 2" for number in range(1, 30_001))
    row("`vocab --memory 500M`, 30 million distinct words", f"{run.seconds:.1f}", f"{run.megabytes:.0f}")


if __name__ == "__main__":
    run_cases([text, documents, distinct])
