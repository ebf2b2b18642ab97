"""The whole job of `w2vcli topics`: the topics, and the files that list or show them."""

from typing import NamedTuple

from w2vcli.files.collections import collection_of
from w2vcli.files.opening import AnyModel, documents_in, encoder_of, open_model
from w2vcli.formats.atomic import check_outputs
from w2vcli.formats.tables import check_table_name, write_table
from w2vcli.runtime.errors import DataError
from w2vcli.runtime.resources import Compute
from w2vcli.search.collection import Collection
from w2vcli.studies.clustering import Clusters, Topic, TopicSettings, cluster_documents, cluster_words
from w2vcli.studies.page import check_page_name, write_page
from w2vcli.studies.page.settings import PageSettings
from w2vcli.studies.typical import typical_documents
from w2vcli.vectors.loading import ModelFile

_ALL_CORES = Compute()


class TypicalDocument(NamedTuple):
    key: str
    snippet: str  # its opening words, if the file holds text


class FoundTopics(NamedTuple):
    topics: list[Topic]
    typical: list[TypicalDocument]  # one for each topic of documents, and none for topics of words


def _most_typical(collection: Collection, clusters: Clusters, lang: str | None) -> list[TypicalDocument]:
    documents = collection.documents
    rows = [members[0] for members in typical_documents(collection, clusters)]
    return [TypicalDocument(documents.keys[row], collection.snippet(row, lang)) for row in rows]


def find_topics(
    source: ModelFile | AnyModel,
    settings: TopicSettings,
    *,
    of: str = "docs",
    assignments: str | None = None,
    html: str | None = None,
    compute: Compute = _ALL_CORES,
) -> FoundTopics:
    """Cluster the "docs" or the "words". `assignments` and `html` name files to write."""
    check_table_name(assignments)
    check_page_name(html)
    check_outputs([assignments, html], source.inputs())
    model = open_model(source)
    encoder = encoder_of(model)
    language = encoder.language(settings.lang)
    documents = documents_in(model)
    if of == "words":
        keys = encoder.words[language].keys
        clusters = cluster_words(encoder.words[language], settings, encoder.name, language)
        typical = []
    elif documents is not None:
        keys = documents.keys
        clusters = cluster_documents(model, settings)
        typical = _most_typical(collection_of(model), clusters, language)
    else:
        raise DataError(
            f"{encoder.name}: has no document vectors; train one with --model docmodel, "
            "or cluster its words with --of words"
        )
    if assignments:
        key_column = "word" if of == "words" else "id"
        write_table(assignments, (key_column, "topic"), zip(keys, clusters.numbers.tolist()))
    if html:
        write_page(html, model, None, PageSettings(topics=settings, compute=compute), first=of, found=clusters)
    return FoundTopics(clusters.topics, typical)
