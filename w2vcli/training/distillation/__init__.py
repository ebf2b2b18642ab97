"""Static token vectors from a transformer: `w2vcli distill`."""
