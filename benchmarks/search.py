"""Collections: finding the document that is meant, retrieval, and a million documents.

python benchmarks/search.py [known] [questions] [retrieval] [scale]
"""

import contextlib
import json
import random

from harness import W2VCLI, WORK, data, heading, measure, records, row, run_cases, word_corpus, write_lines

import w2vcli

QUOTED_SPAN = 20  # adjacent words, of which a quotation takes some
QUOTED_WORDS = 8
DOCUMENT_WORDS = 15


def share_found(model, queries, articles, k):
    """How often a query has its article among the first k results."""
    found = 0
    for query, article in zip(queries, articles):
        with contextlib.suppress(KeyError):  # a query without a known word finds nothing
            if article["id"] in [hit.key for hit in model.search(query, k)]:
                found += 1
    return f"{found / len(articles):.1%}"


def quotation(text, generator):
    words = text.split()
    start = generator.randrange(max(len(words) - QUOTED_SPAN, 1))
    span = words[start : start + QUOTED_SPAN]
    return " ".join(generator.sample(span, min(QUOTED_WORDS, len(words))))


def known():
    articles = records("documents/wiki-articles.jsonl.xz")
    generator = random.Random(1)
    titles = [article["title"] for article in articles]
    quotations = [quotation(article["text"], generator) for article in articles]
    model = w2vcli.train(articles, "docmodel", tokenizer="words")
    early = w2vcli.train(articles[:900], "docmodel", tokenizer="words").index(articles[:900])
    searched = {
        "the model alone": model,
        "`index`": model.index(articles),
        "a tenth added later": early.index(articles[900:]),
    }
    heading("1,000 articles, `docmodel`", "a title is first", "8 words of 20 are in the first 3")
    for name, collection in searched.items():
        row(name, share_found(collection, titles, articles, k=1), share_found(collection, quotations, articles, k=3))


def share_first(collection, queries, **options):
    """How often a query's first hit is relevant."""
    found = 0
    for query in queries:
        if any(hit.key in query["relevant"] for hit in collection.search(query["text"], 1, **options)):
            found += 1
    return f"{found / len(queries):.1%}"


def questions():
    heading("XQuAD, the right paragraph is first", "default", "words alone", "vectors alone")
    for language in ("en", "de", "tr", "th", "zh"):
        collection = w2vcli.index(records(f"retrieval/xquad-{language}-documents.jsonl"))
        queries = records(f"retrieval/xquad-{language}-queries.jsonl")
        alone = [share_first(collection, queries, lexical=lexical, feedback=0) for lexical in (1, 0)]
        row(language, share_first(collection, queries), *alone)


def retrieval():
    heading("mean average precision, `--min-count 2`", "MED", "Cranfield")
    for name, options in (("docmodel", {}), ("svd", {"kind": "bow"})):
        alone = []
        indexed = []
        for test_set in ("med", "cranfield"):
            documents = data(f"retrieval/{test_set}-documents.jsonl")
            queries = data(f"retrieval/{test_set}-queries.jsonl")
            model = w2vcli.train(documents, name, tokenizer="words", min_count=2, **options)
            alone.append(f"{model.evaluate(queries)[0].score:.3f}")
            indexed.append(f"{model.index(documents).evaluate(queries)[0].score:.3f}")
        row(f"`{name}`", *alone)
        row(f"`{name}`, then `index`", *indexed)


def short_documents(words, numbers):
    for number in numbers:
        start = DOCUMENT_WORDS * number
        yield json.dumps({"id": f"d{number}", "text": " ".join(words[start : start + DOCUMENT_WORDS])})


def scale():
    words = (WORK / word_corpus()).read_text().split()
    write_lines("million.jsonl", short_documents(words, range(1_000_000)))
    write_lines("tenth.jsonl", short_documents(words, range(100_000)))
    write_lines("more.jsonl", short_documents(words, range(1_000_000, 1_001_000)))
    measure(f"{W2VCLI} train --model sgns --epochs 1 {word_corpus()} -o words.w2v")
    measure(f"{W2VCLI} index words.w2v tenth.jsonl -o tenth.w2v")
    commands = {
        "`index`, a million": "index words.w2v million.jsonl -o million.w2v",
        "adding 1,000": "index million.w2v more.jsonl -o million.w2v",
        "one search": "query search million.w2v 'the war between france and spain'",
        "`query duplicates`, 100,000": "query duplicates tenth.w2v",
    }
    heading("documents of 15 words", "seconds", "peak MB")
    for name, command in commands.items():
        run = measure(f"{W2VCLI} {command}")
        row(name, f"{run.seconds:.2f}", f"{run.megabytes:.0f}")


if __name__ == "__main__":
    run_cases([known, questions, retrieval, scale])
