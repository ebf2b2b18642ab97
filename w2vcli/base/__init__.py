"""What every model implements: a `ModelType` that describes it, and a `Trainer` that the epoch loop drives."""
