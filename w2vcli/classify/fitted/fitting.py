"""Moved to `classify/fitting.py`."""

from w2vcli.classify.fitting import fit_classifier

__all__ = ["fit_classifier"]
