"""What the encoders of the models of documents share. They infer a text's vector as training found its documents'."""

import abc
import dataclasses
from typing import TypeVar

from w2vcli.runtime.errors import DataError, UsageError
from w2vcli.training.settings import Family, settings_of
from w2vcli.vectors.encoder import Encoder, Inferrer
from w2vcli.vectors.store import VectorStore
from w2vcli.vectors.vectors import Vectors

Self = TypeVar("Self", bound="LearntEncoder")


class LearntEncoder(Encoder):
    """`weights["affinity"]`, where there is one, has each word's direction in the documents' space."""

    @abc.abstractmethod
    def _inferrer(self, language: str, light: bool) -> Inferrer: ...

    def inferrer(self, language: str, light: bool = False) -> Inferrer:
        if self.is_cut:  # it has lost the weights that inference needs
            raise UsageError("a model of documents needs all of its words to read new text; leave out --limit")
        return self._inferrer(language, light)

    def typed_settings(self, family: type[Family]) -> Family:
        try:
            return settings_of(family, self.settings)
        except UsageError:
            raise self.damaged_settings() from None

    def damaged_settings(self) -> DataError:
        return DataError(f"{self.name}: its settings are damaged; copy it again or train it anew")

    def words_for_documents(self, language: str) -> Vectors:
        words = self.words[language]
        if "affinity" not in self.weights:
            return words
        return Vectors(words.keys, VectorStore(self.weight("affinity", len(words), self.dimension)), words.counts)

    def first(self: Self, count: int) -> Self:
        if all(len(words) <= count for words in self.words.values()):
            return self
        words = {language: vectors.first(count) for language, vectors in self.words.items()}
        weights = {"affinity": self.weights["affinity"][:count]} if "affinity" in self.weights else {}
        return dataclasses.replace(self, words=words, weights=weights, notes={}, is_cut=True)
