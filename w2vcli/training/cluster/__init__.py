"""Counting and training on Ray. Nothing here knows a model: each model's `distributed.py` builds on this."""
