"""Which words of an index are forms of one word: the same once folded, or with the same stem.

The tables are made from the index's words whenever those change. A query then stems only its own words.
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


@dataclasses.dataclass(eq=False)
class WordForms:
    stemmers: dict[str, str]  # by script
    by_folding: _FormTable
    by_stem: _FormTable

    @classmethod
    def of(cls, terms: Strings, counts: Array, is_prose: bool) -> "WordForms":
        """`counts` has how often each word occurs, which shows the language."""
        words = list(terms)
        foldings = [folded(word) for word in words]
        script_sizes: dict[str, float] = collections.defaultdict(float)
        folded_counts: dict[str, float] = collections.defaultdict(float)
        for word, folding, count in zip(words, foldings, counts.tolist()):
            script_sizes[script_of(word)] += count
            folded_counts[folding] += count
        stemmers = stemmers_for(script_sizes, lambda word: folded_counts[folded(word)], is_prose)
        return cls(stemmers, _FormTable.of(words, foldings), _FormTable.of(words, stems_of(words, stemmers)))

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
