"""What the document models achieve with their defaults, through the command line.

python benchmarks/tasks.py [news] [lstm] [itself] [languages]
"""

import json
from collections import defaultdict

import numpy as np
from harness import W2VCLI, WORK, ask, data, heading, measure, records, run_cases, table

TRAIN, TEST = "documents/20news-train.jsonl.xz", "documents/20news-test.jsonl.xz"
KEYWORDS = {
    "dog": {"dog", "dogs"},
    "bicycle": {"bike", "bicycle"},
    "water": {"water", "beach"},
    "music": {"guitar", "band"},
}


def train(model, source, output, flags=""):
    return measure(f"{W2VCLI} train --model {model} --tokenizer words {source} {flags} -o {output}")


def accuracy(classifier, corpus, *flags):
    return f"{ask('classify', 'test', classifier, corpus, *flags)[0]['value']:.1%}"


def news():
    from sklearn.metrics import normalized_mutual_info_score

    heading("docmodel on 20 Newsgroups", "value")
    train("docmodel", data(TRAIN), "news.w2v")
    measure(f"{W2VCLI} classify fit news.w2v {data(TRAIN)} -o linear.w2v")
    table(["`classify test`, linear", accuracy("linear.w2v", data(TEST))])
    ask("topics", "news.w2v", "--assignments", "topics.jsonl")
    topics = [json.loads(line)["topic"] for line in (WORK / "topics.jsonl").read_text().splitlines()]
    table(
        ["`topics -k 20`, NMI", f"{normalized_mutual_info_score([own['label'] for own in records(TRAIN)], topics):.3f}"]
    )
    table(["one search", f"{measure(f'{W2VCLI} query search news.w2v shuttle launch costs').seconds:.2f} s"])


def lstm():
    """After `news`."""
    seconds = measure(f"{W2VCLI} classify fit news.w2v {data(TRAIN)} --method lstm -o lstm.w2v").seconds
    table(["`classify test`, lstm", f"{accuracy('lstm.w2v', data(TEST))}, fitted in {seconds:.0f} s"])


def itself():
    train("pv-dbow", data(TRAIN), "again.w2v")
    measure(f"{W2VCLI} infer again.w2v {data(TRAIN)} -o again.npy")
    measure(f"{W2VCLI} convert again.w2v first.npy --docs --normalize")
    long = np.flatnonzero([len(post["text"].split()) >= 50 for post in records(TRAIN)])
    found = (np.load(WORK / "again.npy")[long] @ np.load(WORK / "first.npy").T).argmax(axis=1)
    table(["pv-dbow: a post of 50 words or more, inferred again, finds itself first", f"{np.mean(found == long):.1%}"])


def labelled_captions(part):
    """Captions whose English has the keywords of exactly one label, as many of each label as of the rarest."""
    english, german = (
        data(f"multilingual/multi30k-{part}.{lang}.txt").read_text().splitlines() for lang in ("en", "de")
    )
    lines = defaultdict(list)
    for number, caption in enumerate(english):
        words = set(caption.lower().replace(".", " ").replace(",", " ").split())
        if len(labels := [label for label, keywords in KEYWORDS.items() if words & keywords]) == 1:
            lines[labels[0]].append(number)
    fewest = min(map(len, lines.values()))
    for lang, captions in (("en", english), ("de", german)):
        chosen = [{"text": captions[number], "label": label} for label in lines for number in lines[label][:fewest]]
        (WORK / f"{part}-{lang}.jsonl").write_text("".join(json.dumps(own) + "\n" for own in chosen))


def languages():
    heading("docmodel on Multi30k", "value")
    files = " ".join(f"--parallel {lang}={data(f'multilingual/multi30k-train.{lang}.txt')}" for lang in ("en", "de"))
    table(["training", f"{train('docmodel', files, 'both.w2v').seconds:.1f} s"])
    for lang in ("en", "de"):
        measure(f"{W2VCLI} infer both.w2v {data(f'multilingual/multi30k-val.{lang}.txt')} --lang {lang} -o {lang}.npy")
    english, german = np.load(WORK / "en.npy"), np.load(WORK / "de.npy")
    found = (english @ (german / np.linalg.norm(german, axis=1, keepdims=True)).T).argmax(axis=1)
    table(["an English line's German translation comes first", f"{np.mean(found == np.arange(len(found))):.1%}"])
    labelled_captions("train")
    labelled_captions("val")
    measure(f"{W2VCLI} classify fit both.w2v train-en.jsonl --lang en -o captions.w2v")
    for lang, name in (("en", "English"), ("de", "German")):
        table(
            [
                f"a classifier fitted on English, on {name}",
                accuracy("captions.w2v", f"val-{lang}.jsonl", "--lang", lang),
            ]
        )


if __name__ == "__main__":
    run_cases([news, lstm, itself, languages])
