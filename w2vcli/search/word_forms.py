"""Which words of an index are forms of one word: the same once folded, or with the same stem.

The tables are stored, so that a query stems only its own words, and a change to the index only the new ones.
"""

import bisect
import collections
import dataclasses
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from w2vcli.formats.native import NativeFile, StoredForm
from w2vcli.formats.strings import Strings
from w2vcli.runtime.arrays import Array, within
from w2vcli.search.folding import folded
from w2vcli.search.stemming import is_stemmer, script_of, stemmers_for, stems_of


class _FormTable(NamedTuple):
    """The words by some form of theirs. A word that is its own form is left out."""

    forms: Strings  # sorted, with repeats
    words: Array  # int32: the number of the word that has each

    @classmethod
    def of(cls, words: Sequence[str], forms: Sequence[str]) -> "_FormTable":
        changed = [number for number, word in enumerate(words) if forms[number] != word]
        changed.sort(key=forms.__getitem__)
        return cls(Strings.of(forms[number] for number in changed), np.array(changed, np.int32))

    def changed(self, old_numbers: Array, added: Array, words: Sequence[str], forms: Sequence[str]) -> "_FormTable":
        """`old_numbers` has each word's new number, or -1. The words that are `added` come with their forms."""
        stays = old_numbers[self.words] >= 0
        entries = list(zip(self.forms.select(stays).encoded(), old_numbers[self.words[stays]].tolist()))
        entries += [(form.encode(), number) for number, word, form in zip(added.tolist(), words, forms) if form != word]
        entries.sort()
        numbers = np.array([number for _, number in entries], np.int32)
        return _FormTable(Strings.of_bytes([form for form, _ in entries]), numbers)

    def words_with(self, form: str) -> list[int]:
        start = bisect.bisect_left(self.forms, form)
        if start == len(self.forms) or self.forms[start] != form:
            return []
        stop = bisect.bisect_right(self.forms, form, start)
        return self.words[start:stop].tolist()

    def tensors(self, name: str) -> dict[str, Array]:
        return self.forms.tensors(name) | {f"{name}.words": self.words}

    @classmethod
    def stored_in(cls, file: NativeFile, name: str, word_count: int) -> "_FormTable":
        forms = file.strings(name)
        words = file.tensor(f"{name}.words", np.int32, len(forms))
        file.require(within(words, 0, word_count), "its search index is out of order")
        return cls(forms, words)


def _stemmers_of(words: Sequence[str], counts: Array, by_folding: _FormTable, is_prose: bool) -> dict[str, str]:
    script_sizes: dict[str, float] = collections.defaultdict(float)
    for word, count in zip(words, counts.tolist()):
        script_sizes[script_of(word)] += count
    folded_counts = collections.defaultdict(float, zip(words, counts.tolist()))
    for folding, count in zip(by_folding.forms, counts[by_folding.words].tolist()):
        folded_counts[folding] += count
    return stemmers_for(script_sizes, lambda word: folded_counts[folded(word)], is_prose)


@dataclasses.dataclass(eq=False)
class WordForms:
    stemmers: dict[str, str]  # by script
    by_folding: _FormTable
    by_stem: _FormTable

    @classmethod
    def of(cls, terms: Strings, counts: Array, is_prose: bool) -> "WordForms":
        """`counts` has how often each word occurs, which shows the language."""
        words = list(terms)
        by_folding = _FormTable.of(words, [folded(word) for word in words])
        stemmers = _stemmers_of(words, counts, by_folding, is_prose)
        return cls(stemmers, by_folding, _FormTable.of(words, stems_of(words, stemmers)))

    def changed(self, terms: Strings, old_numbers: Array, counts: Array, is_prose: bool) -> "WordForms":
        """What `of` gives for the `terms`. `old_numbers` has the number among them of each word so far, or -1."""
        words = list(terms)
        added = np.flatnonzero(~np.isin(np.arange(len(words)), old_numbers))
        added_words = list(terms.take(added))
        by_folding = self.by_folding.changed(old_numbers, added, added_words, [folded(word) for word in added_words])
        stemmers = _stemmers_of(words, counts, by_folding, is_prose)
        if stemmers == self.stemmers:
            by_stem = self.by_stem.changed(old_numbers, added, added_words, stems_of(added_words, stemmers))
        else:
            by_stem = _FormTable.of(words, stems_of(words, stemmers))
        return WordForms(stemmers, by_folding, by_stem)

    def stored_form(self, name: str) -> StoredForm:
        tensors = self.by_folding.tensors(f"{name}.folded") | self.by_stem.tensors(f"{name}.stems")
        return StoredForm({name: self.stemmers}, tensors)

    @classmethod
    def stored_in(cls, file: NativeFile, name: str, word_count: int) -> "WordForms | None":
        """Files of format versions 1 and 2 have none."""
        if name not in file.metadata:
            return None
        stemmers = file.value(name, dict)
        file.require(all(map(is_stemmer, stemmers.values())), "its language is unknown")
        by_folding = _FormTable.stored_in(file, f"{name}.folded", word_count)
        return cls(stemmers, by_folding, _FormTable.stored_in(file, f"{name}.stems", word_count))
