"""The vocabulary methods of gensim's models: counting, trimming, and giving new words their rows."""

import abc
import os
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np

from w2vcli.compat.gensim.corpora import privacy_of
from w2vcli.compat.gensim.keys import Key, counts_in, read_text
from w2vcli.compat.gensim.models.keyedvectors import KeyedVectors
from w2vcli.compat.gensim.saving import Path
from w2vcli.compat.gensim.utils import RULE_DISCARD, RULE_KEEP
from w2vcli.corpus.corpus_builder import CorpusBuilder
from w2vcli.formats.privacy import Privacy

TrimRule = Callable[[Key, int, int], int | None] | None


def one_corpus(sentences: Any, path: Any) -> Any:
    """Whichever of the two the caller gave."""
    if (sentences is None) == (path is None):
        raise TypeError("give exactly one of corpus_iterable and corpus_file")
    if path is not None and not os.path.isfile(path):
        raise TypeError(f"corpus_file must be the path of a file, not {path!r}")
    if path is None and (not isinstance(sentences, Iterable) or isinstance(sentences, (str, os.PathLike))):
        raise TypeError(
            f"corpus_iterable must be an iterable of lists of words, not {sentences!r}; a file is corpus_file"
        )
    return sentences if path is None else path


class VocabularyStage(abc.ABC):
    wv: KeyedVectors
    workers: int
    min_count: int
    sample: float
    max_vocab_size: int | None
    max_final_vocab: int | None
    raw_vocab: dict[Key, int] | None = None
    corpus_count = corpus_total_words = 0

    @abc.abstractmethod
    def prepare_weights(self, update: bool = False) -> None: ...

    def _keep_private(self, privacy: Privacy) -> None:
        """What is saved from here on is no more open than that."""
        self.wv._file_privacy |= privacy

    def _scan(self, corpus: Any) -> CorpusBuilder | None:
        """Count the words. Returns the text, which is ready for training."""
        text = read_text(corpus, self.workers)
        self.raw_vocab, self.corpus_count, self.corpus_total_words = counts_in(text), text.catalog.count, text.words
        return text

    def scan_vocab(
        self, corpus_iterable: Any = None, corpus_file: Path | None = None, progress_per: int = 10000,
        workers: int | None = None, trim_rule: TrimRule = None,
    ) -> tuple[int, int]:  # fmt: skip
        """Count into `raw_vocab`, and return the numbers of words and of sentences."""
        corpus = one_corpus(corpus_iterable, corpus_file)
        self._keep_private(privacy_of(corpus))
        self._scan(corpus)
        return self.corpus_total_words, self.corpus_count

    def prepare_vocab(
        self, update: bool = False, keep_raw_vocab: bool = False, trim_rule: TrimRule = None,
        min_count: int | None = None, sample: float | None = None, dry_run: bool = False,
    ) -> dict[str, int]:  # fmt: skip
        """Choose the words of `raw_vocab` to keep. With `update`, they are added to the old words."""
        if update and not len(self.wv):
            raise RuntimeError("there is no vocabulary to update; first call build_vocab without update")
        raw, least = self.raw_vocab or {}, min_count or self.min_count
        ranked = sorted(raw.items(), key=lambda entry: -entry[1])
        limit = min(filter(None, (self.max_final_vocab, self.max_vocab_size)), default=len(ranked))
        self.effective_min_count = least = max(least, ranked[limit][1] + 1 if limit < len(ranked) else 0)
        verdicts = (trim_rule and trim_rule(word, count, least) for word, count in ranked)
        kept = {
            word: count
            for (word, count), verdict in zip(ranked, verdicts)
            if verdict == RULE_KEEP or (count >= least and verdict != RULE_DISCARD)
        }
        if not dry_run:
            self.min_count, self.sample = min_count or self.min_count, self.sample if sample is None else sample
            counts = dict(zip(self.wv.index_to_key, self.wv.expandos["count"].tolist())) if update else {}
            counts |= {word: counts.get(word, 0) + count for word, count in kept.items()}
            self.wv._set_keys(list(counts))
            self.wv.expandos = (self.wv.expandos if update else {}) | {
                "count": np.array(list(counts.values()), np.int64)
            }
            self.raw_vocab = raw if keep_raw_vocab else {}
        return {
            "drop_unique": len(raw) - len(kept),
            "retain_total": sum(kept.values()),
            "num_retained_words": len(kept),
        }

    def build_vocab(
        self, corpus_iterable: Any = None, corpus_file: Path | None = None, update: bool = False,
        progress_per: int = 10000, keep_raw_vocab: bool = False, trim_rule: TrimRule = None, **kwargs: Any,
    ) -> None:  # fmt: skip
        self.scan_vocab(corpus_iterable, corpus_file)
        self.prepare_vocab(update, keep_raw_vocab, trim_rule, **kwargs)
        self.prepare_weights(update)

    def build_vocab_from_freq(
        self, word_freq: Mapping[Key, int], keep_raw_vocab: bool = False, corpus_count: int | None = None,
        trim_rule: TrimRule = None, update: bool = False,
    ) -> None:  # fmt: skip
        self.raw_vocab, self.corpus_count = dict(word_freq), corpus_count or 0
        self.prepare_vocab(update, keep_raw_vocab, trim_rule)
        self.prepare_weights(update)
