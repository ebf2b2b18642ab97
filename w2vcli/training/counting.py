"""The stages before training, as jobs of their own: `vocab` and `cooc`."""

from w2vcli.corpus.counts.cooccurrence import CountSettings
from w2vcli.corpus.loading import CorpusRequest, WordFilter
from w2vcli.corpus.reading import Reading
from w2vcli.corpus.sources import Source, paths_of
from w2vcli.corpus.tokenizer_choice import KnownWords, with_chosen_tokenizer
from w2vcli.formats.atomic import check_outputs
from w2vcli.formats.matrix_export import companions, matrix_format, write_matrix
from w2vcli.formats.names import check_name
from w2vcli.formats.vocabulary import read_vocabulary, write_vocabulary
from w2vcli.runtime import report
from w2vcli.runtime.resources import Compute
from w2vcli.training.executors import executor_for


def _request_for(source: Source, reading: Reading, word_filter: WordFilter) -> CorpusRequest:
    given = word_filter.vocabulary
    known = None if given is None else KnownWords(given.words, are_counted=True)
    source, reading = with_chosen_tokenizer(source, reading, known)
    return CorpusRequest(source, reading, word_filter)


def make_vocabulary(
    source: Source,
    output: str | None,
    word_filter: WordFilter,
    reading: Reading,
    compute: Compute,
    *,
    encoded: str | None = None,
    kept: dict[str, int] | None = None,
) -> None:
    """Count the words, and write them to `output` and into `kept`. Without `kept`, they need not fit in memory.

    `encoded` names a file for the tokenised corpus.
    """
    check_name(output, "a vocabulary", (".txt",))
    check_name(encoded, "an encoded corpus", (".w2v", ".bin"))
    check_outputs([output, encoded], paths_of(source))
    with executor_for(compute, compute.resources(encoded or output)) as executor:
        request = _request_for(source, reading, word_filter)
        if encoded:
            corpus = executor.read(request).corpus()
            corpus.save(encoded, word_filter.least)
            entries = corpus.vocabulary.entries()
        else:
            entries = executor.count_words(request)
        if kept is not None:
            listed = list(entries)
            kept |= {word.decode(): -negated_count for negated_count, word in listed}
            entries = iter(listed)
        written = write_vocabulary(output, entries) if output else 0
        if written and not encoded:  # reading a whole corpus has said so already
            report.notice(f"a vocabulary of {report.counted(written, 'word')}")


def make_matrix(
    source: Source,
    output: str,
    settings: CountSettings,
    word_filter: WordFilter,
    reading: Reading,
    compute: Compute,
    *,
    format: str | None = None,
    vocab: str | None = None,
) -> None:
    """Count which words occur together. `vocab` names a file of the words to count, which `word_filter` trims."""
    format = matrix_format(output, format)
    check_outputs([output, *companions(output, format, settings.kind)], [vocab, *paths_of(source)])
    if vocab:
        vocabulary = read_vocabulary(vocab, reading.for_side_file())
        word_filter = WordFilter(vocabulary, word_filter.min_count, word_filter.max_vocab)
    with executor_for(compute, compute.resources(output)) as executor:
        text = executor.read(_request_for(source, reading, word_filter))
        write_matrix(output, format, text.matrix(settings))
