"""Whole jobs, from options and files to results. The command line and Python both start here."""
