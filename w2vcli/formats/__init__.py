"""A file for each file format, and the atomic write."""
