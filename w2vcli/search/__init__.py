"""Collections of documents: making and changing them, ranking them for a query, and finding duplicates.

A search goes from `searcher.py` through `matching.py` (the query's words), `bm25.py` (each document's score
for those words) and `ranking.py` (which mixes those with the vectors) to `excerpts.py`.
The index keeps each word as it is written. `word_forms.py` tells which are forms of one word, by `folding.py` and
`stemming.py`, and `compounds.py` adds what the tokenizer cuts otherwise than a searcher does.
"""
