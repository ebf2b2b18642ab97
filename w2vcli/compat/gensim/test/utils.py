"""As `gensim.test.utils`: what tutorials import from it, apart from gensim's data files."""

import contextlib
import os
import tempfile
from collections.abc import Iterator

# The index terms of the nine titles in Deerwester and others, "Indexing by Latent Semantic Analysis" (1990).
_TITLES = (
    "human interface computer",
    "survey user computer system response time",
    "eps user interface system",
    "system human system eps",
    "user response time",
    "trees",
    "graph trees",
    "graph minors trees",
    "graph minors survey",
)
common_texts = [title.split() for title in _TITLES]


def get_tmpfile(suffix: str) -> str:
    """The path of a file of this name in a new folder, which is the caller's to remove."""
    return os.path.join(tempfile.mkdtemp(), suffix)


@contextlib.contextmanager
def temporary_file(name: str = "") -> Iterator[str]:
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        yield os.path.join(folder, name)
