"""As `gensim.scripts`."""
