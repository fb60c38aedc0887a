"""What should we offer next? Item-based collaborative filtering."""
