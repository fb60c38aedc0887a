"""The fitted recommender: its state, its public methods, saving and loading."""
