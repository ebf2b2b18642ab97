"""From the options of `vocab` and `cooc` to their jobs."""

from w2vcli.api.options import Options
from w2vcli.corpus.counts.settings import CountSettings
from w2vcli.corpus.loading import WordFilter
from w2vcli.corpus.sources import Source
from w2vcli.training.counting import make_matrix, make_vocabulary


def _word_filter(options: Options) -> WordFilter:
    return WordFilter(min_count=options.number("min_count"), max_vocab=options.number("max_vocab"))


def count_vocabulary(source: Source, output: str | None, options: Options, kept: dict[str, int] | None = None) -> None:
    """The words and their counts go to `output` and into `kept`, if those are given."""
    make_vocabulary(
        source,
        output,
        _word_filter(options),
        options.reading(),
        options.compute(),
        encoded=options.text("encode"),
        kept=kept,
    )


def count_cooccurrences(source: Source, output: str, kind: str, weighting: str | None, options: Options) -> None:
    settings = CountSettings.of(
        kind, window=options.number("window"), weighting=weighting, order=options.number("order")
    )
    make_matrix(
        source,
        output,
        settings,
        _word_filter(options),
        options.reading(),
        options.compute(),
        format=options.text("format"),
        vocab=options.text("vocab"),
    )
