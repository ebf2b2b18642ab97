"""The whole job of `w2vcli topics`: the topics, and the files that list or show them."""

from w2vcli.api.options import Options
from w2vcli.formats.atomic import check_outputs
from w2vcli.formats.tables import check_table_name, write_table
from w2vcli.runtime.errors import DataError
from w2vcli.studies.clustering import Topic, cluster_documents, cluster_words, typical_rows
from w2vcli.studies.page import check_page_name, write_page
from w2vcli.vectors.embedding_file import ModelSource


def find_topics(model: ModelSource, options: Options, typical: list[tuple[str, str]] | None = None) -> list[Topic]:
    """`typical` gets the id of each topic's most typical document and, if the file holds text, its opening words."""
    assignments, html, lang = options.text("assignments"), options.text("html"), options.text("lang")
    check_table_name(assignments)
    check_page_name(html)
    check_outputs([assignments, html], model.paths())
    embedding, seed = model.open(), options.get("seed", 1)
    languages = [embedding.language(lang)] if lang else list(embedding.words)
    count, words = options.get("k", 20), options.get("words", 10)
    if options.text("of") == "words":
        table, column = embedding.words[languages[0]], "word"
        topics, numbers = cluster_words(table, count, words, seed, embedding.name, languages[0])
    elif embedding.documents is None:
        raise DataError(
            f"{embedding.name}: has no document vectors; train one with --model docmodel, "
            "or cluster its words with --of words"
        )
    else:
        table, column = embedding.documents, "id"
        topics, numbers = cluster_documents(embedding, count, words, seed, languages)
        if typical is not None:
            texts = embedding.openings.get(languages[0])
            typical += [
                (table.keys[rows[0]], texts[rows[0]] if texts else "")
                for rows in typical_rows(table.store, numbers, len(topics))
            ]
    if assignments:
        write_table(assignments, (column, "topic"), zip(table.keys, numbers.tolist()))
    if html:
        write_page(html, embedding, None, options, (topics, numbers))
    return topics
