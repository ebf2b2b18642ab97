"""From sources, through a tokenizer and a vocabulary, to a corpus of ids."""
