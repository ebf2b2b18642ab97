"""As `gensim.parsing.preprocessing`: filters from text to text, and `preprocess_string`, which chains them."""

import glob
import re
import string
from collections.abc import Callable, Container, Iterable

from w2vcli.compat.gensim import utils
from w2vcli.compat.gensim.parsing.porter import PorterStemmer
from w2vcli.compat.gensim.parsing.stopwords import STOPWORDS
from w2vcli.compat.gensim.utils import to_unicode

_PUNCTUATION = re.compile(f"[{re.escape(string.punctuation)}]+")
_LETTER_MEETS_DIGIT = re.compile("(?<=[a-z])(?=[0-9])|(?<=[0-9])(?=[a-z])")


def remove_stopword_tokens(tokens: Iterable[str], stopwords: Container[str] | None = None) -> list[str]:
    unwanted = STOPWORDS if stopwords is None else stopwords
    return [token for token in tokens if token not in unwanted]


def remove_short_tokens(tokens: Iterable[str], minsize: int = 3) -> list[str]:
    return [token for token in tokens if len(token) >= minsize]


def remove_stopwords(s: str | bytes, stopwords: Container[str] | None = None) -> str:
    return " ".join(remove_stopword_tokens(to_unicode(s).split(), stopwords))


def strip_short(s: str | bytes, minsize: int = 3) -> str:
    return " ".join(remove_short_tokens(to_unicode(s).split(), minsize))


def strip_punctuation(s: str | bytes) -> str:
    """Each run of ASCII punctuation becomes a space."""
    return _PUNCTUATION.sub(" ", to_unicode(s))


def strip_tags(s: str | bytes) -> str:
    return re.sub("<[^>]+>", "", to_unicode(s))


def strip_numeric(s: str | bytes) -> str:
    return re.sub("[0-9]", "", to_unicode(s))


def strip_non_alphanum(s: str | bytes) -> str:
    return re.sub(r"\W", " ", to_unicode(s))


def strip_multiple_whitespaces(s: str | bytes) -> str:
    return re.sub(r"\s+", " ", to_unicode(s))


def split_alphanum(s: str | bytes) -> str:
    return _LETTER_MEETS_DIGIT.sub(" ", to_unicode(s))


def stem_text(text: str | bytes) -> str:
    return PorterStemmer().stem_sentence(to_unicode(text))


stem = stem_text


def lower_to_unicode(text: str | bytes, encoding: str = "utf8", errors: str = "strict") -> str:
    return to_unicode(text.lower(), encoding, errors)


def split_on_space(s: str | bytes) -> list[str]:
    return re.findall("[^ ]+", to_unicode(s).strip())


DEFAULT_FILTERS: list[Callable[[str], str]] = [
    lower_to_unicode,
    strip_tags,
    strip_punctuation,
    strip_multiple_whitespaces,
    strip_numeric,
    remove_stopwords,
    strip_short,
    stem_text,
]


def preprocess_string(s: str | bytes, filters: Iterable[Callable[[str], str]] = DEFAULT_FILTERS) -> list[str]:
    text = to_unicode(s)
    for apply_filter in filters:
        text = apply_filter(text)
    return text.split()


def preprocess_documents(docs: Iterable[str | bytes]) -> list[list[str]]:
    return [preprocess_string(document) for document in docs]


def read_file(path: str) -> bytes:
    with utils.open(path, "rb") as file:
        return file.read()


def read_files(pattern: str) -> list[bytes]:
    return [read_file(path) for path in glob.glob(pattern)]
