"""Collections: finding the document that is meant, answering questions, and retrieval.

python benchmarks/search.py [known] [questions] [retrieval]
"""

import random

from harness import data, heading, records, row, run_cases

import w2vcli

QUOTED_SPAN = 20  # adjacent words, of which a quotation takes some
QUOTED_WORDS = 8


def share_found(model, queries, articles, k):
    """How often a query has its article among the first k results."""
    found = 0
    for query, article in zip(queries, articles):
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


if __name__ == "__main__":
    run_cases([known, questions, retrieval])
