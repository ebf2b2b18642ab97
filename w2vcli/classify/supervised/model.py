"""Moved to `classify/supervised_model.py`."""

from w2vcli.classify.supervised_model import MODEL

__all__ = ["MODEL"]
