"""Collections: finding the document that is meant, retrieval, and a million documents.

python benchmarks/search.py [known] [retrieval] [scale]
"""

import contextlib
import json
import random

from harness import W2VCLI, WORK, data, heading, measure, records, run_cases, table, word_corpus

import w2vcli

ARTICLES = "documents/wiki-articles.jsonl.xz"


def share_found(model, queries, articles, k):
    found = 0
    for query, article in zip(queries, articles):
        with contextlib.suppress(KeyError):
            found += article["id"] in [hit.key for hit in model.search(query, k)]
    return f"{found / len(articles):.1%}"


def known():
    articles, generator = records(ARTICLES), random.Random(1)
    model = w2vcli.train(articles, "docmodel", tokenizer="words")
    quotes = []
    for own in articles:
        words = own["text"].split()
        start = generator.randrange(max(len(words) - 20, 1))
        quotes.append(" ".join(generator.sample(words[start : start + 20], min(8, len(words)))))
    heading("1,000 articles, `docmodel`", "a title is first", "8 words of 20 are in the first 3")
    early = w2vcli.train(articles[:900], "docmodel", tokenizer="words").index(articles[:900])
    for name, found in (
        ("the model alone", model),
        ("`index`", model.index(articles)),
        ("a tenth added later", early.index(articles[900:])),
    ):
        titles = [own["title"] for own in articles]
        table([name, share_found(found, titles, articles, 1), share_found(found, quotes, articles, 3)])


def retrieval():
    heading("mean average precision, `--min-count 2`", "MED", "Cranfield")
    for name, options in (("docmodel", {}), ("svd", {"kind": "bow"})):
        scores = []
        for own in ("med", "cranfield"):
            documents, queries = (data(f"retrieval/{own}-{part}.jsonl") for part in ("documents", "queries"))
            model = w2vcli.train(documents, name, tokenizer="words", min_count=2, **options)
            scores.append([f"{found.evaluate(queries)[0].score:.3f}" for found in (model, model.index(documents))])
        table(*([f"`{name}`{kind}", *row] for kind, row in zip(("", ", then `index`"), zip(*scores))))


def scale():
    words = (WORK / word_corpus()).read_text().split()
    for name, first, count in (("million", 0, 10**6), ("tenth", 0, 10**5), ("more", 10**6, 1000)):
        with open(WORK / f"{name}.jsonl", "w") as file:
            for number in range(first, first + count):
                print(
                    json.dumps({"id": f"d{number}", "text": " ".join(words[15 * number : 15 * number + 15])}), file=file
                )
    measure(f"{W2VCLI} train --model sgns --epochs 1 {word_corpus()} -o words.w2v")
    measure(f"{W2VCLI} index words.w2v tenth.jsonl -o tenth.w2v")
    heading("documents of 15 words", "seconds", "peak MB")
    for name, line in (
        ("`index`, a million", "index words.w2v million.jsonl -o million.w2v"),
        ("adding 1,000", "index million.w2v more.jsonl -o million.w2v"),
        ("one search", "query search million.w2v 'the war between france and spain'"),
        ("`query duplicates`, 100,000", "query duplicates tenth.w2v"),
    ):
        seconds, megabytes = measure(f"{W2VCLI} {line}")
        table([name, f"{seconds:.2f}", f"{megabytes:.0f}"])


if __name__ == "__main__":
    run_cases([known, retrieval, scale])
