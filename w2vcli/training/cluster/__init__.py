"""Counting and training on Ray."""
