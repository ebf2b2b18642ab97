"""`classify fit`: a classifier on the vectors of a model that is trained already."""
