"""The one epoch loop, with its checkpoints and its replicas."""
