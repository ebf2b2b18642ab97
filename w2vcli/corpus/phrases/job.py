"""The steps of `w2vcli phrases`: check the paths, read, find the phrases, and write."""

from collections.abc import Iterable

from w2vcli.corpus.corpus import Corpus
from w2vcli.corpus.corpus_builder import CorpusBuilder
from w2vcli.corpus.detection import format_of_piece
from w2vcli.corpus.loading import WordFilter, encoded_file
from w2vcli.corpus.phrases.finding import learn_phrases, look_up_phrases, within_sentences
from w2vcli.corpus.phrases.kept_records import KeptRecords
from w2vcli.corpus.phrases.settings import PhraseSettings
from w2vcli.corpus.phrases.writing import joined_text, lines_of, save_phrases, with_label_tokens
from w2vcli.corpus.reading import Reading
from w2vcli.corpus.records import read_batches
from w2vcli.corpus.records.output import open_output
from w2vcli.corpus.sources import PythonDocuments, Source, format_of, paths_of
from w2vcli.corpus.tokenizer_choice import with_chosen_tokenizer
from w2vcli.corpus.tokenizers import WHITESPACE
from w2vcli.corpus.word_lists import ENGLISH_CONNECTORS, listed_phrases, listed_words
from w2vcli.formats.atomic import atomic_write, check_outputs
from w2vcli.formats.names import check_name
from w2vcli.formats.vocabulary import Vocabulary
from w2vcli.runtime import limits, report
from w2vcli.runtime.errors import DataError
from w2vcli.runtime.resources import Compute, Resources


def make_phrases(source: Source, output: str, reading: Reading, compute: Compute, settings: PhraseSettings) -> None:
    """The output's name selects its form: lines of text, or records that keep their other fields."""
    _check_paths(source, output, settings)
    source, reading = with_chosen_tokenizer(source, reading)
    listed = list(listed_phrases(settings.apply, reading)) if settings.apply else None
    connectors = _connectors(settings, reading)
    resources = compute.resources(output)
    output_format = format_of(output, Reading())
    records = None if output_format == "lines" else KeptRecords(reading.text_fields, resources.folder)
    corpus = _read_every_token(source, reading, resources, records)

    if listed is None:
        phrases = learn_phrases(corpus, connectors, settings, resources)
    else:
        phrases = look_up_phrases(listed, corpus.vocabulary)
    if corpus.catalog.lines is not None:  # plain lines are joined as word2phrase joins them
        phrases = within_sentences(phrases, corpus.vocabulary.words)
    report.notice(f"{corpus.name}: {report.counted(len(phrases), 'phrase')}")
    if settings.save:
        save_phrases(settings.save, phrases, corpus.vocabulary.words, decimals=4 if settings.is_npmi else 2)

    text = joined_text(corpus, phrases)
    if records:
        with open_output(output, source, reading) as written:
            for rows in records.with_texts(lines_of(text)):
                written.write(rows)
        return
    with atomic_write(output) as file:
        if corpus.catalog.labels and _is_lines(source, reading):
            file.writelines(with_label_tokens(text, corpus.catalog, reading.label_prefix))
        else:
            file.writelines(text)


def _check_paths(source: Source, output: str, settings: PhraseSettings) -> None:
    check_name(output, "a corpus", (".txt", ".jsonl", ".ndjson", ".json", ".csv", ".tsv"))
    check_name(settings.save, "a list of phrases", (".txt", ".tsv"))
    check_outputs([output, settings.save], [settings.apply, settings.connectors_file, *paths_of(source)])
    if file := encoded_file(source):
        raise DataError(f"{file.path}: an encoded corpus has lost its rare words; give the text itself")


def _connectors(settings: PhraseSettings, reading: Reading) -> Iterable[str]:
    if settings.connectors_file:
        return listed_words(settings.connectors_file, reading, reading.tokenizer or WHITESPACE)
    return ENGLISH_CONNECTORS if settings.connectors else ()


def _read_every_token(source: Source, reading: Reading, resources: Resources, records: KeptRecords | None) -> Corpus:
    """The text will be written again, so even the rarest and the longest token stays."""
    batches = records.keep(read_batches(source, reading, with_fields=True, cut_lines=True)) if records else None
    longest = limits.RECORD_CHARACTERS
    builder = CorpusBuilder(source, reading, resources, longest=longest, mark_sentences=True, batches=batches)
    if builder.dropped:
        raise DataError(f"{builder.name}: has a token longer than the limit of {longest:,} bytes")
    words = WordFilter(min_count=1).choose(builder.counter.ranked, builder.name, builder.words)
    return builder.finish(Vocabulary.of(words))


def _is_lines(source: Source, reading: Reading) -> bool:
    """Whether any labels that the source has are tokens of its lines."""
    if isinstance(source, PythonDocuments):
        return False
    return all(format_of_piece(piece, reading) in ("lines", "fasttext") for piece in source)
