"""Other tools' interfaces, as translations into ours."""

from w2vcli.compat.importing import install

__all__ = ["install"]
