"""The public Python names, and the options that they share with the command line."""
