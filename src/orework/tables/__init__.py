"""Sources and sinks, and steps on tables that are spread over blocks."""
