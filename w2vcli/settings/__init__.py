"""From a caller's options to typed settings. The command line, Python and model files are all checked here."""
