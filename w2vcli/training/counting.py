"""The stages before training, as jobs of their own: `vocab` and `cooc`."""

from w2vcli.api.options import Options
from w2vcli.corpus.counts.cooccurrence import CountSettings
from w2vcli.corpus.loading import CorpusRequest, WordFilter
from w2vcli.corpus.sources import Source, paths_of
from w2vcli.formats.atomic import check_outputs
from w2vcli.formats.matrix_export import companions, matrix_format, write_matrix
from w2vcli.formats.names import check_name
from w2vcli.formats.vocabulary import write_vocabulary
from w2vcli.runtime import report
from w2vcli.training.executors import executor_for


def make_vocabulary(source: Source, output: str | None, options: Options, kept: dict[str, int] | None = None) -> None:
    """The words go to `output` and into `kept`, if those are given. They need not fit in memory otherwise."""
    reading, encoded = options.reading(), options.text("encode")
    check_name(output, "a vocabulary", (".txt",))
    check_name(encoded, "an encoded corpus", (".w2v", ".bin"))
    check_outputs([output, encoded], paths_of(source))
    request = CorpusRequest(source, reading, WordFilter.of(options, reading))
    with executor_for(options, options.compute().resources(encoded or output)) as executor:
        if encoded:
            corpus = executor.read(request).corpus()
            corpus.save(encoded, request.word_filter.least)
        entries = corpus.vocabulary.entries() if encoded else executor.count_words(request)
        if kept is not None:
            entries = list(entries)
            kept |= {word.decode(): -count for count, word in entries}
        if output and (words := write_vocabulary(output, entries)) and not encoded:
            report.notice(f"a vocabulary of {report.counted(words, 'word')}")


def make_matrix(source: Source, output: str, settings: CountSettings, options: Options) -> None:
    reading, format = options.reading(), matrix_format(output, options.text("format"))
    check_outputs([output, *companions(output, format, settings.kind)], [options.text("vocab"), *paths_of(source)])
    request = CorpusRequest(source, reading, WordFilter.of(options, reading))
    with executor_for(options, options.compute().resources(output)) as executor:
        write_matrix(output, format, executor.read(request).matrix(settings))
