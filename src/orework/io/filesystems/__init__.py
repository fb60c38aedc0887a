"""The file systems that paths and URLs lie on."""
