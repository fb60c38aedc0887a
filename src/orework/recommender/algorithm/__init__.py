"""Fitting, scoring, evaluation and tuning, on any engine."""
