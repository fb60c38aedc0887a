"""The one reader, for all miners and both engines.

`open_source` finds the *origin* of the rows (a table in memory, text files, typed files) and looks
at its head. `Source.read` has the origin deliver *parts*, cleans their cells, has each part survey
how its numbers and dates are spelled, settles on one spelling for each column, and converts.
"""

from orework.io.read.cleaning import clean_ids, note_case_variants
from orework.io.read.columns import Column, Role
from orework.io.read.opening import Data, open_source
from orework.io.read.source import Source

__all__ = ["Column", "Data", "Role", "Source", "clean_ids", "note_case_variants", "open_source"]
