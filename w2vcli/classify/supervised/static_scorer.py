"""A supervised classifier that started from a static model. Its file holds that model."""

import dataclasses
import functools
import itertools
from collections.abc import Sequence

import numpy as np

from w2vcli.classify.known_scripts import KnownScripts
from w2vcli.classify.ranking import BestLabels
from w2vcli.classify.scorer import LabelQuery
from w2vcli.classify.supervised.scorer import SupervisedScorer, split_by_block
from w2vcli.classify.supervised.static_features import StaticFeatures, first_vector_row
from w2vcli.corpus.blocks import TextBlock
from w2vcli.corpus.reading import Reading
from w2vcli.corpus.records import RecordBatch
from w2vcli.corpus.sources import Source
from w2vcli.formats.atomic import keep_private
from w2vcli.formats.label_model import LabelModel
from w2vcli.formats.native import NativeFile, StoredForm, write_native
from w2vcli.formats.quantised import rows_of
from w2vcli.runtime.arrays import Array, all_finite
from w2vcli.runtime.errors import UsageError
from w2vcli.runtime.resources import Resources
from w2vcli.vectors.encoder import stored_encoder

STATIC_METHOD = "supervised on a static model"
_PART = "classifier"  # of the file, beside the static model


class StaticScorer(SupervisedScorer):
    """`model` has the rows of words and n-grams, and `vector_rows` a row for each number of a text's vector."""

    def __init__(self, model: LabelModel, static: StaticFeatures, vector_rows: Array) -> None:
        super().__init__(model)
        self.static = static
        self.vector_rows = vector_rows

    @classmethod
    def of_trained(cls, model: LabelModel, static: StaticFeatures) -> "StaticScorer":
        """From a model whose last input rows are those of the turned vector."""
        word_rows, vector_rows = np.split(rows_of(model.input), [first_vector_row(model)])
        return cls(dataclasses.replace(model, input=word_rows), static, static.turning() @ vector_rows)

    def __reduce__(self) -> tuple[object, ...]:
        return type(self), (self.model, self.static, self.vector_rows)

    def reading_for(self, source: Source, reading: Reading, query: LabelQuery, with_labels: bool) -> Reading:
        """The reader always takes the label tokens out, since the static model would read them as text."""
        return super().reading_for(source, reading, query, with_labels=True)

    def best_labels(self, batch: RecordBatch, query: LabelQuery, resources: Resources) -> BestLabels:
        vectors = self.static.of_texts(batch.texts, resources)
        blocks = self.blocks(batch.texts, query)
        predictor = self.predictor  # made here, and not by each thread

        def label(part: tuple[TextBlock, Array]) -> BestLabels:
            block, block_vectors = part
            sums = np.einsum("nv,vd->nd", block_vectors, self.vector_rows)
            return predictor.predict_with_sums(block.text, block.tokenizer, sums, query.k, query.threshold)

        best = BestLabels.joined(resources.pool.map(label, zip(blocks, split_by_block(vectors, blocks))))
        return self._less_sure_of_other_scripts(best, batch, query.threshold)

    def log_odds(self, texts: Sequence[str], labels: Array, query: LabelQuery, resources: Resources) -> Array:
        vectors = self.static.of_texts(texts, resources)
        blocks = self.blocks(texts, query)
        predictor = self.predictor  # made here, and not by each thread
        odds = self.odds

        def of_block(part: tuple[TextBlock, Array, Array]) -> Array:
            block, block_vectors, block_labels = part
            sums = np.einsum("nv,vd->nd", block_vectors, self.vector_rows)
            return odds.log_odds(predictor.hidden_with_sums(block.text, block.tokenizer, sums).vectors, block_labels)

        parts = zip(blocks, split_by_block(vectors, blocks), split_by_block(labels, blocks))
        return np.concatenate(resources.pool.map(of_block, parts))

    @functools.cached_property
    def _known_scripts(self) -> KnownScripts:
        return KnownScripts(itertools.chain(self.static.encoder.words[""].keys, self.model.words.words))

    def _less_sure_of_other_scripts(self, best: BestLabels, batch: RecordBatch, threshold: float) -> BestLabels:
        shares = self._known_scripts.shares(batch.texts)
        return best.above_threshold(threshold, shares, usual_share=1, label_count=self.model.labels.size)

    def save(self, path: str, format: str, max_size: int | None) -> None:
        if format != "w2v" or max_size:
            raise UsageError(
                f"{path}: a classifier that holds a static model is saved whole, as .w2v; for a smaller one, "
                "shrink that model with `w2vcli convert --dtype int8`, and train again"
            )
        tensors = {"vector_rows": self.vector_rows, "centre": self.static.centre}
        tensors |= self.model.labels.words.tensors("labels")
        form = self.static.encoder.stored_form() | self.model.stored_form().as_part(_PART)
        keep_private([path], self.privacy)
        write_native(path, "classifier", *(form | StoredForm({"method": STATIC_METHOD}, tensors)))

    @classmethod
    def stored_in(cls, file: NativeFile) -> "StaticScorer":
        model = LabelModel.stored_in(file.part(_PART))
        encoder = stored_encoder(file)
        centre = file.tensor("centre", np.float32, encoder.dimension)
        vector_rows = file.tensor("vector_rows", np.float32, encoder.dimension, model.arguments.dim)
        file.require(all_finite(centre) and all_finite(vector_rows), "its weights hold NaN")
        return cls(model, StaticFeatures(encoder, centre), vector_rows)
