"""As `gensim.test`."""
