"""How copies of the weights that were trained apart are combined again, by threads or by a cluster's workers."""
