"""`train --model supervised`: a classifier that learns straight from text. `../supervised_model.py` defines it."""
