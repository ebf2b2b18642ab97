"""`w2vcli phrases`: find the words that belong together, and write the corpus with those joined."""

from w2vcli.corpus.phrases.job import make_phrases
from w2vcli.corpus.phrases.settings import PhraseSettings

__all__ = ["PhraseSettings", "make_phrases"]
