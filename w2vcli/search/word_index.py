"""The inverted index of a collection: which documents have each word, and in which of their passages."""

import bisect
import dataclasses
import functools

import numpy as np

from w2vcli.corpus.tokenizers import STORED_TOKENIZERS, WHITESPACE, Tokenizer
from w2vcli.formats.native import NativeFile, StoredForm
from w2vcli.formats.strings import Strings
from w2vcli.runtime.arrays import Array, offsets_of
from w2vcli.search.folding import folded
from w2vcli.search.postings import JoinedTerms, Postings, Term
from w2vcli.search.stemming import script_of, stems_of
from w2vcli.search.word_forms import WordForms
from w2vcli.vectors.vectors import Vectors


@dataclasses.dataclass(eq=False)
class WordIndex:
    terms: Strings
    passages: Postings  # whose units are the runs of words that the documents are cut into
    titles: Postings  # with a unit for each document
    compounds: Postings  # the same, for what `compounds.py` finds in its title and text
    first_passages: Array  # int64 (documents + 1,): every document has one passage or more
    order: Array | None = None  # sorts the terms by their bytes; None if they are sorted
    tokenizer: Tokenizer | None = None  # None if the words are cut as the encoder cuts them
    forms: WordForms | None = None  # without them, a word matches only itself

    @classmethod
    def of_whole_documents(cls, words: Vectors, postings: Postings, forms: WordForms | None) -> "WordIndex":
        """The index of a trained model. Its terms are the model's words, and each document is one passage."""
        count = len(postings.lengths)
        nothing = Postings.empty(len(words), count)
        return cls(words.keys, postings, nothing, nothing, np.arange(count + 1), words.order, forms=forms)

    @classmethod
    def empty(cls) -> "WordIndex":
        nothing = Postings.empty(0, 0)
        return cls(Strings.of([]), nothing, nothing, nothing, np.zeros(1, np.int64))

    @property
    def document_count(self) -> int:
        return len(self.first_passages) - 1

    @property
    def passage_count(self) -> int:
        return int(self.first_passages[-1])

    @property
    def has_compounds(self) -> bool:
        """Whether its texts were read as prose, in which compounds are looked for."""
        return self.tokenizer not in (None, WHITESPACE)

    @functools.cached_property
    def document_of_passage(self) -> Array:
        return np.repeat(np.arange(self.document_count, dtype=np.int32), np.diff(self.first_passages))

    @functools.cached_property
    def text_lengths(self) -> Array:
        """The number of words in each document, without its title."""
        if self.passage_count == self.document_count:
            return self.passages.lengths
        return np.add.reduceat(self.passages.lengths, self.first_passages[:-1])

    def commonest_terms(self, most: int) -> Array:
        """The numbers of the words that most passages and titles have. A compound is not among them."""
        frequencies = np.diff(self.passages.offsets) + np.diff(self.titles.offsets)
        commonest = np.argsort(-frequencies, kind="stable")[:most]
        return commonest[frequencies[commonest] > 0]

    def find(self, word: str) -> int:
        """The word's number as a term, or -1."""
        raw = word.encode(errors="surrogatepass")
        order = range(len(self.terms)) if self.order is None else self.order
        place = bisect.bisect_left(order, raw, key=self.terms.raw)
        if place < len(order) and self.terms.raw(order[place]) == raw:
            return int(order[place])
        return -1

    def _found(self, word: str) -> list[int]:
        number = self.find(word)
        return [number] if number >= 0 else []

    def _spellings_of(self, word: str) -> list[int]:
        """The words that are this one, once both are folded."""
        if self.forms is None:
            return self._found(word)
        folding = folded(word)
        return self._found(folding) + self.forms.by_folding.words_with(folding)

    def nearest_forms_of(self, word: str) -> Term:
        """The word itself if the index has it, and else its other spellings."""
        return tuple(self._found(word) or sorted(self._spellings_of(word)))

    def forms_of(self, word: str) -> Term:
        """The word's spellings, and the words that share a stem with any of them."""
        forms = {*self._found(word), *self._spellings_of(word)}
        if self.forms is not None and script_of(word) in self.forms.stemmers:
            spellings = [word, *(self.terms[number] for number in forms)]
            for stem in set(stems_of(spellings, self.forms.stemmers)):
                forms.update(self.forms.by_stem.words_with(stem))
                if stems_of([stem], self.forms.stemmers) == [stem]:  # the table leaves out such a word
                    forms.update(self._found(stem))
        return tuple(sorted(forms))

    def _word_counts(self) -> Array:
        return self.passages.totals() + self.titles.totals()

    def with_forms(self) -> "WordIndex":
        forms = WordForms.of(self.terms, self._word_counts(), is_prose=self.has_compounds)
        return dataclasses.replace(self, forms=forms)

    def joined(self, kept: Array, new: "WordIndex", folder: str) -> "WordIndex":
        """Of the documents that are `kept`, by a flag for each, and then the new ones. No term of the others stays."""
        kept_passages = kept[self.document_of_passage]
        sizes = self.passages.sizes_in(kept_passages) + self.titles.sizes_in(kept) + self.compounds.sizes_in(kept)
        terms, numbers = _joined_terms(self.terms, sizes > 0, new.terms)
        passage_counts = np.concatenate([np.diff(self.first_passages)[kept], np.diff(new.first_passages)])
        index = WordIndex(
            terms=terms,
            passages=self.passages.joined(kept_passages, new.passages, numbers, folder),
            titles=self.titles.joined(kept, new.titles, numbers, folder),
            compounds=self.compounds.joined(kept, new.compounds, numbers, folder),
            first_passages=offsets_of(passage_counts),
            tokenizer=self.tokenizer,
        )
        if self.forms is None:
            return index.with_forms()
        index.forms = self.forms.changed(terms, numbers.old_numbers, index._word_counts(), self.has_compounds)
        return index

    def stored_form(self) -> StoredForm:
        tensors = self.terms.tensors("terms") | {"first_passages": self.first_passages}
        tensors |= self.passages.tensors("passages") | self.titles.tensors("titles")
        if len(self.compounds.units):
            tensors |= self.compounds.tensors("compounds")
        form = StoredForm({}, tensors)
        if self.tokenizer is not None:
            form.metadata["index_tokenizer"] = self.tokenizer.rule
        return form if self.forms is None else form | self.forms.stored_form("forms")

    @classmethod
    def stored_in(cls, file: NativeFile, document_count: int) -> "WordIndex":
        terms = file.strings("terms")
        first_passages = file.tensor("first_passages", np.int64, document_count + 1)
        passage_count = int(first_passages[-1])
        is_in_order = first_passages[0] == 0 and (first_passages[1:] > first_passages[:-1]).all()
        file.require(is_in_order, "its passages are out of order")
        passages = Postings.stored_in(file, "passages", len(terms), passage_count)
        titles = Postings.stored_in(file, "titles", len(terms), document_count)
        compounds = Postings.empty(len(terms), document_count)
        if file.names("compounds."):
            compounds = Postings.stored_in(file, "compounds", len(terms), document_count)
        forms = WordForms.stored_in(file, "forms", len(terms))
        return cls(terms, passages, titles, compounds, first_passages, tokenizer=_stored_tokenizer(file), forms=forms)


def _joined_terms(old: Strings, is_used: Array, new: Strings) -> tuple[Strings, JoinedTerms]:
    """Both lists are sorted, as is the result."""
    used = old.select(is_used).encoded()
    terms = sorted(dict.fromkeys([*used, *new.encoded()]))
    number_of = {term: number for number, term in enumerate(terms)}
    old_numbers = np.full(len(old), -1, np.int32)
    old_numbers[is_used] = [number_of[term] for term in used]
    new_numbers = np.array([number_of[term] for term in new.encoded()], np.int32)
    return Strings.of_bytes(terms), JoinedTerms(old_numbers, new_numbers, len(terms))


def _stored_tokenizer(file: NativeFile) -> Tokenizer | None:
    if "index_tokenizer" not in file.metadata:
        return None
    name = file.value("index_tokenizer", str)
    file.require(name in STORED_TOKENIZERS, "its index's tokenizer is unknown")
    return STORED_TOKENIZERS[name]
