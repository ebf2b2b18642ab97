"""Static token vectors from a transformer: `w2vcli distill`."""

MODEL_NAME = "distill"  # in a model's settings, and in a checkpoint's identity
