"""`filter` with a language identifier, against a Python loop over fastText's module: python benchmarks/curation.py [MB]

It needs the `fasttext` program and module.
"""

import gzip
import json
import random
import shutil
import sys

from harness import THREADS, W2VCLI, WORK, data, heading, measure, row, write_lines

LANGUAGES = ("en", "de", "fr", "es", "it")
SHARDS = 10
MOST_SENTENCES = 8  # in a record
THRESHOLD = 0.8
LOOP = f"""
import gzip, json, os, fasttext
model = fasttext.load_model("identifier.bin")
os.makedirs("looped", exist_ok=True)
for name in os.listdir("crawl"):
    with gzip.open("crawl/" + name) as source, gzip.open("looped/" + name, "wb", compresslevel=1) as kept:
        for line in source:
            labels, probabilities = model.predict(json.loads(line)["text"].replace("\\n", " "))
            if labels[0] == "__label__en" and probabilities[0] >= {THRESHOLD}:
                kept.write(line)
"""


def sentences_of(language):
    files = sorted(data("multilingual").glob(f"*.{language}.txt"))
    return [line for file in files for line in file.read_text(encoding="utf-8").splitlines()]


def train_identifier(sentences, generator):
    examples = [f"__label__{language} {text}" for language in LANGUAGES for text in sentences[language][-4000:]]
    generator.shuffle(examples)
    measure(
        f"fasttext supervised -input {write_lines('languages.txt', examples)} -output identifier "
        "-minn 2 -maxn 4 -dim 16 -lr 0.5 -thread 1"
    )


def write_crawl(sentences, megabytes, generator):
    """`megabytes` is its size before compression."""
    shutil.rmtree(WORK / "crawl", ignore_errors=True)
    (WORK / "crawl").mkdir()
    for shard in range(SHARDS):
        with gzip.open(WORK / f"crawl/{shard}.jsonl.gz", "wb", compresslevel=1) as file:
            while file.tell() < megabytes * 1e6 / SHARDS:
                count = generator.randint(1, MOST_SENTENCES)
                text = "\n".join(generator.choices(sentences[generator.choice(LANGUAGES)], k=count))
                record = {"id": f"{shard}-{file.tell()}", "text": text}
                file.write(json.dumps(record, ensure_ascii=False).encode() + b"\n")


def lines_in(folder):
    return {line for file in (WORK / folder).glob("*.gz") for line in gzip.decompress(file.read_bytes()).splitlines()}


def main():
    megabytes = float(sys.argv[1]) if sys.argv[1:] else 200
    generator = random.Random(0)
    sentences = {language: sentences_of(language) for language in LANGUAGES}
    train_identifier(sentences, generator)
    loop = write_lines("loop.py", [LOOP])
    command = f"{W2VCLI} filter crawl -o clean --classifier identifier.bin --keep en --threshold {THRESHOLD}"
    heading(
        f"MB of JSON, on {THREADS} cores", "loop, s", "filter, s", "times as fast", "filter, MB", "records that differ"
    )
    for size in (megabytes / 10, megabytes):
        write_crawl(sentences, size, generator)
        measure(command)  # it compiles the kernels
        ours = measure(command)
        theirs = measure(f"{sys.executable} {loop}")
        differing = len(lines_in("clean") ^ lines_in("looped"))
        speed = theirs.seconds / ours.seconds
        row(
            f"{size:g}",
            f"{theirs.seconds:.1f}",
            f"{ours.seconds:.1f}",
            f"{speed:.1f}",
            f"{ours.megabytes:.0f}",
            differing,
        )


if __name__ == "__main__":
    main()
