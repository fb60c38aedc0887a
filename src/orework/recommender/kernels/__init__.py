"""The recommender's kernels."""
