"""The whole job of `w2vcli topics`: the topics, and the files that list or show them."""

from w2vcli.formats.atomic import check_outputs
from w2vcli.formats.tables import write_table
from w2vcli.settings.options import Options
from w2vcli.tasks.clustering import Topic, cluster_documents, typical_documents
from w2vcli.tasks.topics_page import write_page
from w2vcli.vectors.loading import ModelSource


def find_topics(model: ModelSource, options: Options, typical: list[tuple[str, str]] | None = None) -> list[Topic]:
    """`typical` gets the id and the opening words of each topic's most typical document."""
    assignments, html, lang = options.text("assignments"), options.text("html"), options.text("lang")
    check_outputs([assignments, html], model.paths())
    embedding, seed = model.open(), options.get("seed", 1)
    languages = [embedding.language(lang)] if lang else list(embedding.words)
    topics, numbers = cluster_documents(embedding, options.get("k", 20), options.get("words", 10), seed, languages)
    if typical is not None:
        keys, texts = embedding.require_documents().keys, embedding.openings.get(languages[0])
        typical += [(keys[row], texts[row] if texts else "") for row in typical_documents(embedding, numbers)]
    if assignments:
        write_table(assignments, ("id", "topic"), zip(embedding.require_documents().keys, numbers.tolist()))
    if html:
        write_page(html, embedding, topics, numbers, seed)
    return topics
