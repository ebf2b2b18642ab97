"""What is done with vectors: search, topics, classification and plots."""
