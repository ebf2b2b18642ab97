"""The vocabulary methods of gensim's models: counting, trimming, and giving new words their rows."""

import abc
import collections
import os
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from w2vcli.compat.gensim.keys import Key, counts_in, listed_words, read_text
from w2vcli.compat.gensim.models.keyedvectors import KeyedVectors
from w2vcli.compat.gensim.readers import lines_of, privacy_of
from w2vcli.compat.gensim.saving import Path
from w2vcli.compat.gensim.utils import TrimRule, keep_vocab_item, prune_vocab
from w2vcli.corpus.corpus_builder import CorpusBuilder
from w2vcli.corpus.tokenizers import WHITESPACE
from w2vcli.formats.privacy import Privacy


def one_corpus(sentences: Any, path: Any) -> Any:
    """Whichever of the two the caller gave."""
    if (sentences is None) == (path is None):
        raise TypeError("give exactly one of corpus_iterable and corpus_file")
    if path is not None and not os.path.isfile(os.path.expanduser(path)):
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
    corpus_count = 0
    corpus_total_words = 0

    @abc.abstractmethod
    def prepare_weights(self, update: bool = False) -> None: ...

    def _keep_private(self, privacy: Privacy) -> None:
        """What is saved from here on is no more open than that."""
        self.wv._file_privacy |= privacy

    def _scan(self, corpus: Any, trim_rule: TrimRule) -> CorpusBuilder | None:
        """Count the words. Returns the text, if it is ready for training."""
        if self.max_vocab_size:
            self._scan_with_pruning(corpus, self.max_vocab_size, trim_rule)
            return None
        text = read_text(corpus, self.workers)
        self.raw_vocab = counts_in(text)
        self.corpus_count = text.catalog.count
        self.corpus_total_words = text.words
        return text

    def _scan_with_pruning(self, corpus: Any, most_words: int, trim_rule: TrimRule) -> None:
        """Count in bounded memory, as word2vec.c does.

        After a sentence that leaves too many words, the rarest are forgotten, and the bar rises by one each time.
        """
        is_file = isinstance(corpus, (str, os.PathLike))
        sentences = map(WHITESPACE.split, lines_of(corpus)) if is_file else map(listed_words, corpus)
        counts: collections.Counter[Key] = collections.Counter()
        least_count = 1
        self.corpus_count = 0
        self.corpus_total_words = 0
        for words in sentences:
            counts.update(words)
            self.corpus_count += 1
            self.corpus_total_words += len(words)
            if len(counts) > most_words:
                prune_vocab(counts, least_count, trim_rule)
                least_count += 1
        self.raw_vocab = dict(counts)

    def scan_vocab(
        self,
        corpus_iterable: Any = None,
        corpus_file: Path | None = None,
        progress_per: int = 10000,
        workers: int | None = None,
        trim_rule: TrimRule = None,
    ) -> tuple[int, int]:
        """Count into `raw_vocab`, and return the numbers of words and of sentences."""
        corpus = one_corpus(corpus_iterable, corpus_file)
        self._keep_private(privacy_of(corpus))
        self._scan(corpus, trim_rule)
        return self.corpus_total_words, self.corpus_count

    def _count_within_limit(self, ranked: list[tuple[Key, int]]) -> int:
        """The lowest count that a word may have if the vocabulary is to keep to `max_final_vocab`."""
        if not self.max_final_vocab or self.max_final_vocab >= len(ranked):
            return 0
        _, first_count_left_out = ranked[self.max_final_vocab]
        return first_count_left_out + 1

    def _set_vocabulary(self, new_counts: dict[Key, int], update: bool) -> None:
        """An old word's count grows even if the new text alone has too few of it."""
        counts = {}
        if update:
            raw = self.raw_vocab or {}
            for word, count in zip(self.wv.index_to_key, self.wv.expandos["count"].tolist()):
                counts[word] = count + raw.get(word, 0)
        else:
            self.wv.expandos = {}
        for word, count in new_counts.items():
            counts.setdefault(word, count)
        self.wv._set_keys(list(counts))
        self.wv.expandos["count"] = np.array(list(counts.values()), np.int64)

    def prepare_vocab(
        self,
        update: bool = False,
        keep_raw_vocab: bool = False,
        trim_rule: TrimRule = None,
        min_count: int | None = None,
        sample: float | None = None,
        dry_run: bool = False,
    ) -> dict[str, int]:
        """Choose the words of `raw_vocab` to keep. With `update`, they are added to the old words."""
        if update and not len(self.wv):
            raise RuntimeError("there is no vocabulary to update; first call build_vocab without update")
        raw = self.raw_vocab or {}
        min_count = min_count or self.min_count
        ranked = sorted(raw.items(), key=lambda entry: -entry[1])
        least_count = max(min_count, self._count_within_limit(ranked))
        kept = {word: count for word, count in ranked if keep_vocab_item(word, count, least_count, trim_rule)}
        self.effective_min_count = least_count
        if not dry_run:
            self.min_count = min_count
            if sample is not None:
                self.sample = sample
            self._set_vocabulary(kept, update)
            self.raw_vocab = raw if keep_raw_vocab else {}
        return {
            "drop_unique": len(raw) - len(kept),
            "retain_total": sum(kept.values()),
            "num_retained_words": len(kept),
        }

    def build_vocab(
        self,
        corpus_iterable: Any = None,
        corpus_file: Path | None = None,
        update: bool = False,
        progress_per: int = 10000,
        keep_raw_vocab: bool = False,
        trim_rule: TrimRule = None,
        **kwargs: Any,
    ) -> None:
        self.scan_vocab(corpus_iterable, corpus_file, trim_rule=trim_rule)
        self.prepare_vocab(update, keep_raw_vocab, trim_rule, **kwargs)
        self.prepare_weights(update)

    def build_vocab_from_freq(
        self,
        word_freq: Mapping[Key, int],
        keep_raw_vocab: bool = False,
        corpus_count: int | None = None,
        trim_rule: TrimRule = None,
        update: bool = False,
    ) -> None:
        self.raw_vocab = dict(word_freq)
        self.corpus_count = corpus_count or 0
        self.prepare_vocab(update, keep_raw_vocab, trim_rule)
        self.prepare_weights(update)
