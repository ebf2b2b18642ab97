"""The supervised classifier: with its defaults, and beside fastText, which has to be on PATH.

python benchmarks/classifiers.py [defaults] [training] [predicting]
"""

import re

import numpy as np
from harness import THREADS, W2VCLI, WORK, ask, data, heading, measure, records, run_cases, table

SETS = {
    "cooking": ("labelled/cooking-{}.txt", []),
    "Banking77": ("labelled/banking77-{}.csv", ["--label-field", "category"]),
    "20 Newsgroups": ("documents/20news-{}.jsonl.xz", []),
}
TUNED = f"-lr 1.0 -epoch 25 -wordNgrams 2 -thread {THREADS} -verbose 0"


def calibration_error(classifier, path, flags):
    """Over ten bins of the likeliest label's probability."""
    import w2vcli
    from w2vcli.api.options import Options
    from w2vcli.corpus.sources import source_of

    labeller, options = w2vcli.load(WORK / classifier)._labeller, Options({"label_field": flags[1] if flags else None})
    gaps, count = np.zeros(10), 0
    for answers in labeller.answers(source_of(path), options, with_truths=True):
        for truth, pairs in zip(answers.truths(), answers.named(labeller.labels)):
            label, chance = pairs[0] if pairs else ("", 0)
            gaps[min(int(10 * chance), 9)] += (label in truth.split("\0")) - chance
            count += 1
    return np.abs(gaps).sum() / count


def defaults():
    heading("defaults", "seconds", "precision at 1", "calibration error", "MB", "at `--max-size 2M`")
    for name, (pattern, flags) in SETS.items():
        train, test = (data(pattern.format(part)) for part in ("train", "test"))
        command = f"{W2VCLI} train --model supervised {train} {' '.join(flags)} -o labels.w2v"
        measure(f"{command} --epochs 1")
        seconds = measure(command).seconds
        measure(f"{W2VCLI} convert labels.w2v small.w2v --max-size 2M")
        whole, small = (ask("classify", "test", own, test, *flags)[0]["value"] for own in ("labels.w2v", "small.w2v"))
        error, size = calibration_error("labels.w2v", test, flags), (WORK / "labels.w2v").stat().st_size / 1e6
        table([name, f"{seconds:.1f}", f"{whole:.1%}", f"{error:.3f}", f"{size:.0f}", f"{small:.1%}"])


def prepared(name, part):
    """In lower case, with the punctuation split off, and shuffled, as fastText needs it."""
    if name == "cooking":
        lines = data(f"labelled/cooking-{part}.txt").read_text().splitlines()
        lines = [re.sub(r"([.!?,'/()])", r" \1 ", line.lower()) for line in lines]
    else:
        posts = records(f"documents/20news-{part}.jsonl.xz")
        lines = [f"__label__{post['label']} " + " ".join(re.findall(r"\w+|\S", post["text"].lower())) for post in posts]
    np.random.default_rng(1).shuffle(lines)
    (WORK / f"{name}.{part}").write_text("".join(f"{line}\n" for line in lines))
    return f"{name}.{part}"


def training():
    heading(f"`supervised {TUNED.partition(' -thread')[0]}`", "seconds", "times faster", "peak MB", "precision at 1")
    for name in ("news", "cooking"):
        train, test, first = prepared(name, "train"), prepared(name, "test"), None
        measure(f"{W2VCLI} fasttext supervised -input {test} -output tuned -epoch 1 -bucket 9 -wordNgrams 2 -dim 4")
        for program in ("fasttext", f"{W2VCLI} fasttext"):
            seconds, megabytes = measure(f"{program} supervised -input {train} -output tuned {TUNED}")
            measure(f"fasttext test tuned.bin {test} > score.txt")
            first, score = first or seconds, float((WORK / "score.txt").read_text().split()[3])
            table(
                [
                    f"{name}, {program.rpartition('/')[2]}",
                    f"{seconds:.1f}",
                    f"{first / seconds:.1f}",
                    f"{megabytes:.0f}",
                    f"{score:.1%}",
                ]
            )


def predicting():
    """After `training`, whose last model it quantises."""
    heading("`predict-prob`, 300,000 lines of cooking, from a `.ftz`", "seconds", "times faster", "the same answers")
    measure(f"{W2VCLI} fasttext quantize -input cooking.train -output tuned -qnorm -cutoff 100000")
    (WORK / "many.txt").write_text((WORK / "cooking.test").read_text() * 100)
    measure(f"{W2VCLI} fasttext predict-prob tuned.ftz cooking.test > answers.txt")
    first = theirs = None
    for program in ("fasttext", f"{W2VCLI} fasttext"):
        seconds = measure(f"{program} predict-prob tuned.ftz many.txt > answers.txt").seconds
        answers = [line.split() for line in (WORK / "answers.txt").read_text().splitlines()]
        first, theirs = first or seconds, theirs or answers
        same = np.mean(
            [a[0] == b[0] and abs(float(a[1]) - float(b[1])) < 0.002 for a, b in zip(answers, theirs, strict=True)]
        )
        table([program.rpartition("/")[2], f"{seconds:.1f}", f"{first / seconds:.1f}", f"{same:.2%}"])


if __name__ == "__main__":
    run_cases([defaults, training, predicting])
