"""`train --model supervised`: a classifier that learns straight from text. `model.py` has its definition."""
