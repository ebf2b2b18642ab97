"""From files of text or records, through a tokenizer and a vocabulary, to a corpus of ids and its counts."""
