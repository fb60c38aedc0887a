"""Input and output: sniffing, reading and writing files and databases, on both engines."""
