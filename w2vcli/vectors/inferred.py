"""The vectors that `w2vcli infer` writes: one for each document, and no words."""

import dataclasses

from w2vcli.formats.atomic import keep_private
from w2vcli.formats.native import NativeFile, StoredForm, write_native
from w2vcli.formats.privacy import Input
from w2vcli.vectors.mean_encoder import MeanEncoder
from w2vcli.vectors.origin import Origin
from w2vcli.vectors.vectors import Vectors


@dataclasses.dataclass(eq=False)
class InferredVectors:
    vectors: Vectors  # by document id
    made_by: str  # the fingerprint of the encoder that inferred them, which `query search --in` checks
    origin: Origin = Origin()

    def as_encoder(self) -> MeanEncoder:
        """The same vectors as a model whose words are the ids, so that `query nn FILE ID` needs no further flag."""
        return MeanEncoder({"": self.vectors}, origin=self.origin)

    def first(self, count: int) -> "InferredVectors | MeanEncoder":
        """With some documents missing they stand for no corpus, so what is left is plain vectors."""
        if count >= len(self.vectors):
            return self
        return self.as_encoder().first(count)

    def stored_as(self, dtype: str) -> "InferredVectors":
        return dataclasses.replace(self, vectors=self.vectors.stored_as(dtype))

    def inputs(self) -> list[Input]:
        """For `check_outputs`. An output may replace the file that this came from."""
        return [self.origin.privacy]

    def stored_form(self) -> StoredForm:
        return self.as_encoder().stored_form() | StoredForm({"inferred_by": self.made_by}, {})

    def save(self, path: str) -> None:
        keep_private([path], self.origin.privacy)
        write_native(path, "model", *self.stored_form())

    @staticmethod
    def is_in(file: NativeFile) -> bool:
        return "inferred_by" in file.metadata

    @classmethod
    def stored_in(cls, file: NativeFile) -> "InferredVectors":
        encoder = MeanEncoder.stored_in(file)
        vectors = encoder.words[encoder.language(None)]
        vectors.noun = "document id"
        return cls(vectors, file.value("inferred_by", str), encoder.origin)
