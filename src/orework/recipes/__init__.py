"""Recipes: from scattered sources to profiled segments, as one TOML file describes."""
