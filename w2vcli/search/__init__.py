"""Collections of documents: making and changing them, ranking them for a query, and finding duplicates.

A search goes from `searcher.py` through `matching.py` (the query's words), `bm25.py` and `exactness.py` (each
document's score for those words) and `ranking.py` (which mixes those with the vectors) to `excerpts.py`.
"""
