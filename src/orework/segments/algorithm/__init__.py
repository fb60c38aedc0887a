"""From a dataset to centres: where k-means starts, its steps, and the choice of k."""
