"""What the calls return, and the figures, texts and files that are made from it."""
