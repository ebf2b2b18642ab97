"""What is learnt from a model: scores on test sets, topics, comparisons, plots and the page."""
