"""A million short documents: making the collection, adding to it, and searching it.

python benchmarks/large_collection.py [make] [add] [search]

The other cases use the files that `make` leaves in the work folder.
"""

import json
import resource
import statistics
import time

from harness import W2VCLI, WORK, heading, measure, row, run_cases, word_corpus, write_lines

import w2vcli

DOCUMENTS = 1_000_000
ADDED = 1000
DOCUMENT_WORDS = 15
RUNS = 5
QUERIES = ["the war between france and spain", "who invented the telephone", "chemical elements"]
CONDITION = "year>=1969"


def short_documents(words, numbers):
    for number in numbers:
        start = DOCUMENT_WORDS * number
        text = " ".join(words[start : start + DOCUMENT_WORDS])
        yield json.dumps({"id": f"d{number}", "text": text, "year": 1900 + number % 120})


def children_seconds():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def measured(command):
    """Seconds, CPU seconds and peak MB."""
    before = children_seconds()
    run = measure(f"{W2VCLI} {command}")
    return run.seconds, children_seconds() - before, run.megabytes


def report_commands(commands, runs):
    heading("as a whole process", "seconds", "CPU seconds", "peak MB")
    for name, command in commands.items():
        seconds, cpu_seconds, megabytes = min(measured(command) for _ in range(runs))
        row(name, f"{seconds:.2f}", f"{cpu_seconds:.2f}", f"{megabytes:.0f}")


def make():
    words = (WORK / word_corpus()).read_text().split()
    write_lines("million.jsonl", short_documents(words, range(DOCUMENTS)))
    write_lines("more.jsonl", short_documents(words, range(DOCUMENTS, DOCUMENTS + ADDED)))
    measure(f"{W2VCLI} train --model sgns --epochs 1 {word_corpus()} -o words.w2v")
    report_commands({"`index`, a million": "index words.w2v million.jsonl -o million.w2v --overwrite"}, runs=1)


def add():
    write_lines("removed.txt", [f"d{number}" for number in range(0, DOCUMENTS, DOCUMENTS // ADDED)])
    commands = {
        "adding 1,000": "index million.w2v more.jsonl -o changed.w2v --overwrite",
        "removing 1,000": "index million.w2v --remove removed.txt -o changed.w2v --overwrite",
    }
    report_commands(commands, runs=1)


def milliseconds(model, query, where):
    """Of the clock and of the CPU, each the median of several searches after a first one."""
    model.search(query, where=where)
    elapsed = []
    used = []
    for _ in range(RUNS):
        started = time.perf_counter()
        used_before = time.process_time()
        model.search(query, where=where)
        elapsed.append(time.perf_counter() - started)
        used.append(time.process_time() - used_before)
    return [f"{1000 * statistics.median(seconds):.0f}" for seconds in (elapsed, used)]


def search():
    command = f"query search million.w2v '{QUERIES[0]}'"
    report_commands({"one search": command, "with `--where`": f"{command} --where '{CONDITION}'"}, RUNS)
    model = w2vcli.load(WORK / "million.w2v")
    heading("from Python, once loaded", "ms", "CPU ms")
    for query in QUERIES:
        row(query, *milliseconds(model, query, None))
    row(f"{QUERIES[0]}, where {CONDITION}", *milliseconds(model, QUERIES[0], CONDITION))


if __name__ == "__main__":
    run_cases([make, add, search])
