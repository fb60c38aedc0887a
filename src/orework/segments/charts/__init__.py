"""The report pages of segments, profiles and predictions."""
