"""Static models: a transformer's tokenizer, and a fixed vector for each of its tokens."""
