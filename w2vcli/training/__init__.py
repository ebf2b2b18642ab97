"""Training: the request, the epoch loop, checkpoints, the models, and the cluster."""
