"""The state of mined rules: their encoded form, measures, text and saved form."""
