"""What a caller may choose of a page."""

import dataclasses

from w2vcli.corpus.reading import Reading
from w2vcli.runtime.resources import Compute
from w2vcli.studies.clustering import TopicSettings


@dataclasses.dataclass(frozen=True, kw_only=True)
class PageSettings:
    topics: TopicSettings = TopicSettings()  # whose seed and language are the whole page's
    reading: Reading = Reading()  # of the corpus that has the documents' texts
    title_field: str | None = None  # of that corpus; None for "title"
    compute: Compute = Compute()
