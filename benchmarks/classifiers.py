"""The supervised classifier: with its defaults, and beside fastText, which has to be on PATH.

python benchmarks/classifiers.py [defaults] [few_labels] [audit] [training] [predicting] [languages]
"""

import collections
import csv
import json
import re
from typing import NamedTuple

import numpy as np
from harness import (
    THREADS,
    W2VCLI,
    ask,
    data,
    heading,
    measure,
    megabytes_of,
    read_lines,
    records,
    row,
    run_cases,
    write_lines,
)

BINS = 10  # of the likeliest label's probability, for the calibration error
TUNED = "-lr 1.0 -epoch 25 -wordNgrams 2"
IDENTIFIER = "-minn 2 -maxn 4 -dim 16"
LANGUAGES = {"multi30k-train": ("de", "en", "fr"), "ntrex": ("de", "en", "es", "fr", "it")}
LANGUAGE_EXAMPLES = 50_000
TEACHER = "hf:sentence-transformers/all-MiniLM-L6-v2"
LABELS_A_CLASS = (5, 20)
DRAWS = 3  # of the documents that keep their labels
CHANGED_LABELS = 100
AUDITED = 150  # rows of the audit, among which the changed labels are sought
PROGRAMS = {"fastText": "fasttext", "`w2vcli fasttext`": f"{W2VCLI} fasttext"}


class LabelledSet(NamedTuple):
    pattern: str  # of its files' names in the data folder
    label_field: str | None = None

    def path(self, part):
        return data(self.pattern.format(part))

    def flags(self):
        return ["--label-field", self.label_field] if self.label_field else []

    def training_command(self):
        return f"{W2VCLI} train --model supervised {self.path('train')} {' '.join(self.flags())}"

    def precision(self, classifier):
        return ask("classify", "test", classifier, self.path("test"), *self.flags())[0]["value"]


SETS = {
    "cooking": LabelledSet("labelled/cooking-{}.txt"),
    "Banking77": LabelledSet("labelled/banking77-{}.csv", "category"),
    "20 Newsgroups": LabelledSet("documents/20news-{}.jsonl.xz"),
}


def right_labels(labelled):
    """The right labels of each test document."""
    path = labelled.path("test")
    if path.suffix == ".txt":
        return [re.findall(r"__label__(\S+)", line) for line in path.read_text(encoding="utf-8").splitlines()]
    if path.suffix == ".csv":
        with open(path, encoding="utf-8", newline="") as file:
            return [[record[labelled.label_field]] for record in csv.DictReader(file)]
    return [[record["label"]] for record in records(labelled.pattern.format("test"))]


def calibration_error(classifier, labelled):
    """The gap between the likeliest label's probability and how often it is right, averaged over the bins."""
    answers = ask("classify", "predict", classifier, labelled.path("test"), *labelled.flags())
    gaps = np.zeros(BINS)
    for answer, labels in zip(answers, right_labels(labelled), strict=True):
        probability = answer["probability"]
        outcome = 1 if answer["label"] in labels else 0
        gaps[min(int(BINS * probability), BINS - 1)] += outcome - probability
    return np.abs(gaps).sum() / len(answers)


def defaults():
    heading("defaults", "seconds", "precision at 1", "calibration error", "MB", "at `--max-size 2M`")
    for name, labelled in SETS.items():
        command = f"{labelled.training_command()} -o labels.w2v"
        measure(f"{command} --epochs 1")  # compiles the kernels
        seconds = measure(command).seconds
        measure(f"{W2VCLI} convert labels.w2v small.w2v --max-size 2M")
        row(
            name,
            f"{seconds:.1f}",
            f"{labelled.precision('labels.w2v'):.1%}",
            f"{calibration_error('labels.w2v', labelled):.3f}",
            f"{megabytes_of('labels.w2v'):.0f}",
            f"{labelled.precision('small.w2v'):.1%}",
        )


def training_examples(labelled):
    if labelled.path("train").suffix == ".csv":
        with open(labelled.path("train"), encoding="utf-8", newline="") as file:
            return list(csv.DictReader(file))
    return list(records(labelled.pattern.format("train")))


def write_few_labels(labelled, count, seed):
    """Write the training set with `count` labels a class: as few.jsonl with the other texts, as only.jsonl without."""
    examples = training_examples(labelled)
    np.random.default_rng(seed).shuffle(examples)
    field = labelled.label_field or "label"
    seen = collections.Counter()
    for example in examples:
        seen[example[field]] += 1
        if count and seen[example[field]] > count:
            example[field] = ""
    write_lines("few.jsonl", map(json.dumps, examples))
    write_lines("only.jsonl", [json.dumps(example) for example in examples if example[field]])


def few_labels():
    """The static model is distilled on each set's training texts, which needs the `distill` extra."""
    commands = {
        "`supervised`, the labelled texts alone": "train --model supervised only.jsonl",
        "`supervised`": "train --model supervised few.jsonl",
        "`supervised --init`": "train --model supervised few.jsonl --init static.w2v",
        "`classify fit`, the same static model": "classify fit static.w2v only.jsonl",
    }
    for name in ("Banking77", "20 Newsgroups"):
        labelled = SETS[name]
        measure(f"{W2VCLI} distill {TEACHER} {labelled.path('train')} -o static.w2v")
        heading(name, "labels a class", "seconds", "accuracy", "calibration error")
        for count in (*LABELS_A_CLASS, None):
            results = collections.defaultdict(list)
            for seed in range(DRAWS if count else 1):
                write_few_labels(labelled, count, seed)
                for title, command in commands.items():
                    seconds = measure(f"{W2VCLI} {command} {' '.join(labelled.flags())} -o few.w2v").seconds
                    results[title].append(
                        (seconds, labelled.precision("few.w2v"), calibration_error("few.w2v", labelled))
                    )
            for title, draws in results.items():
                seconds, accuracy, error = np.mean(draws, axis=0)
                row(title, str(count or "all"), f"{seconds:.1f}", f"{accuracy:.1%}", f"{error:.3f}")


def write_changed_labels(labelled, seed):
    """Write the training set as changed.jsonl, with some labels changed at random. Returns those records' ids."""
    field = labelled.label_field or "label"
    examples = [
        {"id": str(number), "text": example["text"], "label": example[field]}
        for number, example in enumerate(training_examples(labelled))
    ]
    labels = {example["label"] for example in examples}
    generator = np.random.default_rng(seed)
    changed = sorted(generator.choice(len(examples), CHANGED_LABELS, replace=False))
    for number in changed:
        other_labels = sorted(labels - {examples[number]["label"]})
        examples[number]["label"] = str(generator.choice(other_labels))
    write_lines("changed.jsonl", map(json.dumps, examples))
    return {examples[number]["id"] for number in changed}


def audit():
    heading(f"`classify audit`, {CHANGED_LABELS} labels changed", "draw", "seconds", f"among the first {AUDITED}")
    for name in ("Banking77", "20 Newsgroups"):
        for seed in range(1, DRAWS + 1):
            changed = write_changed_labels(SETS[name], seed)
            seconds = measure(f"{W2VCLI} classify audit changed.jsonl -k {AUDITED} > suspects.tsv").seconds
            listed = {line.partition("\t")[0] for line in read_lines("suspects.tsv")}
            row(name, str(seed), f"{seconds:.1f}", str(len(changed & listed)))


def prepared(name, part):
    """Write a set as fastText needs it: in lower case, with the punctuation split off, and shuffled."""
    lines = []
    if name == "cooking":
        for line in data(f"labelled/cooking-{part}.txt").read_text().splitlines():
            lines.append(re.sub(r"([.!?,'/()])", r" \1 ", line.lower()))
    else:
        for post in records(f"documents/20news-{part}.jsonl.xz"):
            tokens = re.findall(r"\w+|\S", post["text"].lower())
            lines.append(f"__label__{post['label']} {' '.join(tokens)}")
    np.random.default_rng(1).shuffle(lines)
    return write_lines(f"{name}.{part}", lines)


def precision_by_fasttext(model, test):
    measure(f"fasttext test {model} {test} > score.txt")
    scores = dict(line.split() for line in read_lines("score.txt"))
    return float(scores["P@1"])


def training():
    heading(f"`supervised {TUNED}`", "seconds", "times faster", "peak MB", "precision at 1")
    for name in ("news", "cooking"):
        train = prepared(name, "train")
        test = prepared(name, "test")
        measure(f"{W2VCLI} fasttext supervised -input {test} -output tuned -epoch 1 -bucket 9 -wordNgrams 2 -dim 4")
        baseline = None
        for label, program in PROGRAMS.items():
            run = measure(f"{program} supervised -input {train} -output tuned {TUNED} -thread {THREADS} -verbose 0")
            baseline = baseline or run.seconds
            precision = precision_by_fasttext("tuned.bin", test)
            speed = baseline / run.seconds
            row(f"{name}, {label}", f"{run.seconds:.1f}", f"{speed:.1f}", f"{run.megabytes:.0f}", f"{precision:.1%}")


def is_same_answer(line, other_line):
    label, probability = line.split()
    other_label, other_probability = other_line.split()
    return label == other_label and abs(float(probability) - float(other_probability)) < 0.002


def predicting():
    """Run this after `training`, whose last model it quantises."""
    heading("`predict-prob`, 300,000 lines of cooking, from a `.ftz`", "seconds", "times faster", "the same answers")
    measure(f"{W2VCLI} fasttext quantize -input cooking.train -output tuned -qnorm -cutoff 100000")
    write_lines("many.txt", read_lines("cooking.test") * 100)
    measure(f"{W2VCLI} fasttext predict-prob tuned.ftz cooking.test > answers.txt")
    baseline = None
    theirs = None
    for label, program in PROGRAMS.items():
        seconds = measure(f"{program} predict-prob tuned.ftz many.txt > answers.txt").seconds
        answers = read_lines("answers.txt")
        baseline = baseline or seconds
        theirs = theirs or answers
        same = np.mean([is_same_answer(*pair) for pair in zip(answers, theirs, strict=True)])
        row(label, f"{seconds:.1f}", f"{baseline / seconds:.1f}", f"{same:.2%}")


def write_language_files():
    """Train on 50,000 sentences in five languages, and predict the other 47,000 ten times over."""
    sentences = []
    for name, codes in LANGUAGES.items():
        for code in codes:
            lines = data(f"multilingual/{name}.{code}.txt").read_text(encoding="utf-8").splitlines()
            sentences += [(code, line) for line in lines]
    np.random.default_rng(1).shuffle(sentences)
    write_lines("languages.train", [f"__label__{code} {line}" for code, line in sentences[:LANGUAGE_EXAMPLES]])
    write_lines("languages.txt", [line for _, line in sentences[LANGUAGE_EXAMPLES:]] * 10)


def compare_identifiers(model):
    measure(f"{W2VCLI} classify predict {model} languages.train > answers.txt")  # compiles the kernels
    baseline = measure(f"fasttext predict {model} languages.txt > answers.txt").seconds
    theirs = [line.removeprefix("__label__") for line in read_lines("answers.txt")]
    row(f"{model}, fastText", f"{baseline:.1f}", "1.0", "")
    for command in ("fasttext predict", "classify predict"):
        seconds = measure(f"{W2VCLI} {command} {model} languages.txt > answers.txt").seconds
        ours = [re.search(r"(__label__|\t)(\w*)", line)[2] for line in read_lines("answers.txt")]
        same = np.mean([label == other for label, other in zip(ours, theirs, strict=True)])
        row(f"{model}, `w2vcli {command}`", f"{seconds:.1f}", f"{baseline / seconds:.1f}", f"{same:.2%}")


def languages():
    """With language identifiers that fastText trains, of the shape of its lid.176."""
    heading(f"`predict`, 470,000 sentences, `{IDENTIFIER}`", "seconds", "times faster", "the same labels")
    write_language_files()
    for loss in ("softmax", "hs"):
        files = f"-input languages.train -output {loss} -verbose 0"
        measure(f"fasttext supervised {files} {IDENTIFIER} -loss {loss} -thread {THREADS}")
        measure(f"fasttext quantize {files} -qnorm -cutoff 50000")
        compare_identifiers(f"{loss}.bin")
        compare_identifiers(f"{loss}.ftz")


if __name__ == "__main__":
    run_cases([defaults, few_labels, audit, training, predicting, languages])
