"""The whole job of `w2vcli topics`: the topics, and the files that list or show them."""

from w2vcli.formats.atomic import check_outputs
from w2vcli.formats.tables import write_table
from w2vcli.settings.options import Options
from w2vcli.tasks.clustering import Topic, cluster_documents
from w2vcli.tasks.topics_page import write_page
from w2vcli.vectors.loading import ModelSource


def find_topics(model: ModelSource, options: Options) -> list[Topic]:
    assignments, html, lang = options.text("assignments"), options.text("html"), options.text("lang")
    check_outputs([assignments, html], model.paths())
    embedding, seed = model.open(), options.get("seed", 1)
    languages = [embedding.language(lang)] if lang else list(embedding.words)
    topics, numbers = cluster_documents(embedding, options.get("k", 20), options.get("words", 10), seed, languages)
    if assignments:
        write_table(assignments, ("id", "topic"), zip(embedding.require_documents().keys, numbers.tolist()))
    if html:
        write_page(html, embedding, topics, numbers, seed)
    return topics
