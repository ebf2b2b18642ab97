"""Some stored documents as tokens, for both their index and their vectors."""

from collections.abc import Iterable, Iterator

from w2vcli.corpus.corpus import Corpus
from w2vcli.corpus.joining import SENTENCE_BREAK
from w2vcli.corpus.loading import read_every_word
from w2vcli.corpus.reading import Reading
from w2vcli.corpus.sources import PythonDocuments
from w2vcli.corpus.tokenizers import Tokenizer
from w2vcli.runtime.resources import Resources
from w2vcli.search.records import StoredRecords


class TokenizedRecords:
    """They are read once for each tokenizer that is asked for."""

    def __init__(self, records: StoredRecords, resources: Resources) -> None:
        self.records = records
        self.resources = resources
        self._corpora: dict[Tokenizer, Corpus] = {}

    def titled_texts(self, separator: str = " ") -> Iterator[str]:
        """Each is decoded only when it is read, so that they are never all in memory twice."""
        titles = self.records.titles
        for row in range(len(self.records)):
            if titles is None:
                yield self.records.texts[row]
            else:
                yield titles[row] + separator + self.records.texts[row]

    def read(self, texts: Iterable[str], tokenizer: Tokenizer) -> Corpus:
        return read_every_word(PythonDocuments(texts), Reading(tokenizer=tokenizer), self.resources)

    def corpus(self, tokenizer: Tokenizer) -> Corpus:
        """A title is read as the start of its text, but no phrase runs from one into the other."""
        if tokenizer not in self._corpora:
            separator = " " if tokenizer.joining is None else f" {SENTENCE_BREAK} "
            self._corpora[tokenizer] = self.read(self.titled_texts(separator), tokenizer)
        return self._corpora[tokenizer]
