"""Curating a data set: keeping the records that have a label, and dropping the copies."""
