"""What the prediction models share: examples, layers, weights, Hogwild training, hot rows and inference."""
