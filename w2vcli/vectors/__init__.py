"""Lookup, neighbours, analogies and evaluation. Nothing here loads a kernel."""
