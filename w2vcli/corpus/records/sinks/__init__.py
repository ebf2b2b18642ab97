"""A writer of records for each format. `output.py` chooses among them."""
