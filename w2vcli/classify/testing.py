"""The whole job of `w2vcli classify test`."""

from collections.abc import Sequence

from w2vcli.classify.classifier import TextClassifier
from w2vcli.classify.evaluation import Tally
from w2vcli.classify.scorer import LabelQuery
from w2vcli.corpus.reading import Reading
from w2vcli.corpus.sources import Source, paths_of
from w2vcli.formats.atomic import check_outputs
from w2vcli.formats.tables import check_table_name
from w2vcli.runtime.resources import Compute


def tally_on(
    classifier: TextClassifier,
    source: Source,
    reading: Reading,
    compute: Compute,
    query: LabelQuery,
    *,
    confusion: str | None = None,
    protected: Sequence[str] = (),
) -> Tally:
    """The counts behind the report. The table of confusions may replace neither the corpus nor a `protected` file."""
    check_table_name(confusion)
    check_outputs([confusion], [*paths_of(source), *protected])
    tally = classifier.test(source, reading, compute, query)
    if confusion:
        tally.write_confusions(confusion)
    return tally
