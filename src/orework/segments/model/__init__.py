"""The fitted centres, and their form in a saved model."""
