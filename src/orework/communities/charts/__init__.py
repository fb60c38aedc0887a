"""What a report shows of communities, and of families of products."""
