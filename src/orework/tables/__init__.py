"""Grouping, joining, sorting and dictionary encoding of tables that are spread over blocks."""
