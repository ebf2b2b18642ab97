"""`w2vcli.filter`, and the way from its arguments, or the command's, to a request."""

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from w2vcli.api.arguments import Corpus, Path, options_of, paths_in
from w2vcli.api.classifier import Classifier
from w2vcli.api.options import Options
from w2vcli.corpus.sources import Source, source_of
from w2vcli.curation.counts import FilterCounts
from w2vcli.runtime import report
from w2vcli.runtime.errors import UsageError
from w2vcli.runtime.rules import flag

if TYPE_CHECKING:
    from w2vcli.curation.label_rule import LabelRule
    from w2vcli.curation.request import FilterRequest

_OF_CLASSIFIER = ("keep", "threshold", "k", "lang")
_OTHERS = ("classifier", "rejected", "drop_duplicates", "min_score", "resume", "threads", "cluster", "workers")


def check_filter_options(options: Options) -> None:
    if "classifier" in options and "keep" not in options:
        raise UsageError("--classifier needs --keep LABEL, which says what to keep")
    if "cluster" in options and "classifier" not in options:
        raise UsageError(
            "--cluster shares out the work of a --classifier, and there is none. Copies are found on this machine, "
            "since each record must meet all earlier ones; leave out --cluster"
        )
    unused = [name for name in _OF_CLASSIFIER if name in options and "classifier" not in options]
    if unused:
        raise UsageError(f"{'-k' if unused[0] == 'k' else flag(unused[0])} needs --classifier")
    if "min_score" in options and "drop_duplicates" not in options:
        raise UsageError("--min-score needs --drop-duplicates")
    if "classifier" not in options and "drop_duplicates" not in options:
        raise UsageError("say what to keep: give --classifier FILE with --keep LABEL, or --drop-duplicates, or both")
    if "group_by" in options:
        raise UsageError("records are kept or rejected one by one, so there is no use for --group-by")


def _label_rule(options: Options) -> "LabelRule | None":
    from w2vcli.classify.classifier import TextClassifier
    from w2vcli.curation.label_rule import LabelRule

    given = options.value("classifier")
    if given is None:
        return None
    keep = options.value("keep")
    labels = [str(label) for label in keep] if isinstance(keep, list | tuple | set) else [str(keep)]
    if not labels:
        raise UsageError("--classifier needs --keep LABEL, which says what to keep")
    if isinstance(given, Classifier):
        classifier = given._classifier
    else:
        classifier = TextClassifier.load(options.text("classifier") or "")
    return LabelRule(classifier, labels, options.get("threshold", 0.0), options.number("k"), options.text("lang"))


def filter_request(source: Source, given_paths: Sequence[str], output: str, options: Options) -> "FilterRequest":
    """The options have passed `check_filter_options`."""
    from w2vcli.curation.request import FilterRequest
    from w2vcli.search.duplicates import DEFAULT_MIN_SCORE

    classifier = options.value("classifier")
    return FilterRequest(
        source=source,
        given_paths=given_paths,
        reading=options.reading(),
        compute=options.compute(),
        output=output,
        rejected=options.text("rejected"),
        label_rule=_label_rule(options),
        classifier_file=classifier if isinstance(classifier, str) else None,
        min_score=options.get("min_score", DEFAULT_MIN_SCORE) if "drop_duplicates" in options else None,
        resume="resume" in options,
    )


def filter(corpus: Corpus, output: Path, *, quiet: bool = True, **options: Any) -> FilterCounts:
    """Write the records that have a label, or that are no copies, as `w2vcli filter` does.

    The options are its flags, as in `classifier="lid.bin", keep=["en", "de"], drop_duplicates=True`. The classifier may
    also be a `Classifier`. The result has the counts `records`, `kept`, `other_label` and `duplicates`.
    """
    from w2vcli.curation.job import filter_records

    checked = options_of(options, *_OF_CLASSIFIER, *_OTHERS)
    check_filter_options(checked)
    with report.speaking(not quiet):
        source = source_of(corpus, checked.reading())
        return filter_records(filter_request(source, paths_in(corpus), os.fspath(output), checked))
