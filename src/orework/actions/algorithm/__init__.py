"""From a decision table and options to rules."""
