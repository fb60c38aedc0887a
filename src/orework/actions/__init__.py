"""Action rules: what to change, and for whom."""
