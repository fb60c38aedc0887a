"""From a table of customers to points: its id and columns, their statistics and scaling."""
