"""Classifiers: training or fitting them, calibrating, predicting and testing."""
