"""What the document models achieve with their defaults, through the command line.

python benchmarks/tasks.py [news] [lstm] [itself] [languages]
"""

import json
from collections import defaultdict

import numpy as np
from harness import W2VCLI, WORK, ask, data, heading, measure, read_lines, records, row, run_cases, write_lines

TRAIN = "documents/20news-train.jsonl.xz"
TEST = "documents/20news-test.jsonl.xz"
LANGUAGES = {"en": "English", "de": "German"}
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
    row("`classify test`, linear", accuracy("linear.w2v", data(TEST)))
    ask("topics", "news.w2v", "--assignments", "topics.jsonl")
    topics = [json.loads(line)["topic"] for line in read_lines("topics.jsonl")]
    labels = [post["label"] for post in records(TRAIN)]
    row("`topics -k 20`, NMI", f"{normalized_mutual_info_score(labels, topics):.3f}")
    seconds = measure(f"{W2VCLI} query search news.w2v shuttle launch costs").seconds
    row("one search", f"{seconds:.2f} s")


def lstm():
    """After `news`."""
    seconds = measure(f"{W2VCLI} classify fit news.w2v {data(TRAIN)} --method lstm -o lstm.w2v").seconds
    row("`classify test`, lstm", f"{accuracy('lstm.w2v', data(TEST))}, fitted in {seconds:.0f} s")


def itself():
    train("pv-dbow", data(TRAIN), "again.w2v")
    measure(f"{W2VCLI} infer again.w2v {data(TRAIN)} -o again.npy")
    measure(f"{W2VCLI} convert again.w2v first.npy --docs --normalize")
    long_posts = np.flatnonzero([len(post["text"].split()) >= 50 for post in records(TRAIN)])
    inferred = np.load(WORK / "again.npy")[long_posts]
    found = (inferred @ np.load(WORK / "first.npy").T).argmax(axis=1)
    row(
        "pv-dbow: a post of 50 words or more, inferred again, finds itself first", f"{np.mean(found == long_posts):.1%}"
    )


def captions_path(part, language):
    return data(f"multilingual/multi30k-{part}.{language}.txt")


def write_labelled_captions(part):
    """Take the captions whose English has the keywords of exactly one label, as many of each label as of the rarest."""
    lines_by_label = defaultdict(list)
    for number, caption in enumerate(captions_path(part, "en").read_text().splitlines()):
        words = set(caption.lower().replace(".", " ").replace(",", " ").split())
        labels = [label for label, keywords in KEYWORDS.items() if words & keywords]
        if len(labels) == 1:
            lines_by_label[labels[0]].append(number)
    fewest = min(map(len, lines_by_label.values()))
    for language in LANGUAGES:
        captions = captions_path(part, language).read_text().splitlines()
        chosen = []
        for label, numbers in lines_by_label.items():
            chosen += [{"text": captions[number], "label": label} for number in numbers[:fewest]]
        write_lines(f"{part}-{language}.jsonl", map(json.dumps, chosen))


def languages():
    heading("docmodel on Multi30k", "value")
    files = " ".join(f"--parallel {language}={captions_path('train', language)}" for language in LANGUAGES)
    row("training", f"{train('docmodel', files, 'both.w2v').seconds:.1f} s")
    for language in LANGUAGES:
        measure(f"{W2VCLI} infer both.w2v {captions_path('val', language)} --lang {language} -o {language}.npy")
    english = np.load(WORK / "en.npy")
    german = np.load(WORK / "de.npy")
    german /= np.linalg.norm(german, axis=1, keepdims=True)
    found = (english @ german.T).argmax(axis=1)
    row("an English line's German translation comes first", f"{np.mean(found == np.arange(len(found))):.1%}")

    write_labelled_captions("train")
    write_labelled_captions("val")
    measure(f"{W2VCLI} classify fit both.w2v train-en.jsonl --lang en -o captions.w2v")
    for language, name in LANGUAGES.items():
        score = accuracy("captions.w2v", f"val-{language}.jsonl", "--lang", language)
        row(f"a classifier fitted on English, on {name}", score)


if __name__ == "__main__":
    run_cases([news, lstm, itself, languages])
