"""Training on several copies of the weights, and the exchange between them, whatever carries its messages."""
