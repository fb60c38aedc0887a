"""Which customers are alike: canopy and k-means on tables of numbers, dates and categories."""
