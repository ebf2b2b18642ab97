"""A supervised classifier, ours or fastText's, on batches of documents."""

import dataclasses
import functools
import os
import re
from collections.abc import Sequence

import numpy as np

from w2vcli.classify.ranking import BestLabels
from w2vcli.classify.scorer import LabelQuery, Scorer
from w2vcli.classify.supervised import shrinking
from w2vcli.classify.supervised.odds import LabelOdds
from w2vcli.classify.supervised.predictor import Predictor
from w2vcli.corpus.blocks import TextBlock, blocks_of_texts
from w2vcli.corpus.detection import format_of_piece
from w2vcli.corpus.reading import Reading
from w2vcli.corpus.records import RecordBatch, label_pattern
from w2vcli.corpus.sources import Joined, PythonDocuments, Source, paths_of
from w2vcli.corpus.tokenizers import STORED_TOKENIZERS, Tokenizer
from w2vcli.formats.atomic import keep_private, suffix_of
from w2vcli.formats.label_model import LabelModel, check_fasttext_form
from w2vcli.formats.quantised import Quantised
from w2vcli.runtime.arrays import Array
from w2vcli.runtime.errors import UsageError
from w2vcli.runtime.resources import Resources

BLOCK_BYTES = 1 << 18  # of text, that one thread scores at a time
_MOST_RESULTS = 1 << 26  # labels for a block, even if each of its bytes is a document
_BLOCKS_PER_THREAD = 2  # in a batch


def _is_lines(source: Source, reading: Reading) -> bool:
    """Whether it is known to be lines of text, with or without labels. What a pipe holds shows only as it is read."""
    if isinstance(source, PythonDocuments):
        return False
    paths = set(paths_of(source))
    has_pipe = any(path == "-" or not os.path.isfile(path) for path in paths)
    if not paths or (has_pipe and not reading.input_format):
        return False
    return all(format_of_piece(piece, reading) in ("lines", "fasttext") for piece in source)


def split_by_block(rows: Array, blocks: list[TextBlock]) -> list[Array]:
    """`rows` has one for each document of the blocks."""
    line_counts = [block.text.count(b"\n") for block in blocks]
    return np.split(rows, np.cumsum(line_counts)[:-1])


class SupervisedScorer(Scorer):
    def __init__(self, model: LabelModel) -> None:
        self.model = model
        self.labels = list(model.labels.words)
        self.fields = model.fields
        self.privacy = model.privacy
        self.tokenizer = STORED_TOKENIZERS[model.tokenizer]

    @functools.cached_property
    def predictor(self) -> Predictor:
        """It is made at the first prediction, since its tables are large."""
        return Predictor(self.model)

    @functools.cached_property
    def odds(self) -> LabelOdds:
        return LabelOdds(self.model, self.predictor.rows)

    def __reduce__(self) -> tuple[object, ...]:
        """The predictor holds addresses, which mean nothing in another process."""
        return type(self), (self.model,)

    def reading_for(self, source: Source, reading: Reading, query: LabelQuery, with_labels: bool) -> Reading:
        asks_for_another = reading.tokenizer and reading.tokenizer.name != self.tokenizer.name
        if asks_for_another or query.language:
            raise UsageError(f"this classifier reads one language, and only with --tokenizer {self.tokenizer.name}")
        reading = dataclasses.replace(reading, tokenizer=self.tokenizer)
        if self.model.prefix and "label_prefix" not in reading.given:
            reading = dataclasses.replace(reading, label_prefix=self.model.prefix)
        if not with_labels and reading.label_prefix == self.model.prefix and _is_lines(source, reading):
            reading = dataclasses.replace(reading, input_format="lines")  # the predictor drops label tokens far faster
        return reading

    def batch_size(self, query: LabelQuery, threads: int) -> int:
        return _BLOCKS_PER_THREAD * threads * self._block_bytes(query)

    def _block_bytes(self, query: LabelQuery) -> int:
        return min(BLOCK_BYTES, _MOST_RESULTS // min(query.k, len(self.labels)))

    def blocks(self, texts: Sequence[str], query: LabelQuery) -> list[TextBlock]:
        """The texts, in pieces for the threads."""
        blocks: list[TextBlock] = []
        for block in blocks_of_texts(texts, self.tokenizer):
            blocks += block.split(self._block_bytes(query))
        return blocks

    def best_labels(self, batch: RecordBatch, query: LabelQuery, resources: Resources) -> BestLabels:
        blocks = self.blocks(batch.texts, query)
        predictor = self.predictor  # made here, and not by each thread
        return BestLabels.joined(resources.pool.map(functools.partial(self.label_block, predictor, query), blocks))

    def label_block(self, predictor: Predictor, query: LabelQuery, block: TextBlock) -> BestLabels:
        return predictor.predict(block.text, block.tokenizer, query.k, query.threshold)

    def log_odds(self, texts: Sequence[str], labels: Array, query: LabelQuery, resources: Resources) -> Array:
        blocks = self.blocks(texts, query)
        predictor = self.predictor  # made here, and not by each thread
        odds = self.odds

        def of_block(part: tuple[TextBlock, Array]) -> Array:
            block, block_labels = part
            return odds.log_odds(predictor.hidden_of_text(block.text, block.tokenizer).vectors, block_labels)

        return np.concatenate(resources.pool.map(of_block, zip(blocks, split_by_block(labels, blocks))))

    def word_tokenizer(self, query: LabelQuery) -> Tokenizer:
        return self.tokenizer

    def without_label_tokens(self, text: str) -> str:
        if not self.model.prefix or isinstance(text, Joined) or self.model.prefix not in text:
            return text
        return re.sub(label_pattern(self.model.prefix).encode(), b"", text.encode()).decode()

    def save(self, path: str, format: str, max_size: int | None) -> None:
        model = self.model
        if format not in ("w2v", "fasttext"):
            raise UsageError(f"{path}: a supervised classifier is saved as .w2v, .bin or .ftz")
        # Both refusals come before the work of quantising.
        keep_private([path], model.privacy)
        if format == "fasttext":
            check_fasttext_form(is_tfidf=model.has_idf, tokenizer=model.tokenizer)
        if max_size:
            model = shrinking.within_size(model, max_size)
        elif format == "fasttext" and suffix_of(path) == ".ftz" and not isinstance(model.input, Quantised):
            model = shrinking.quantised(shrinking.pruned(model, None), shrinking.FINE_WIDTH)
        model.save(path, format)
