"""What the results of all miners share: their rows, their reports and their saved form."""
