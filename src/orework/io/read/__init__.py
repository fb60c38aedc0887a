"""The one reader, for all miners and both engines.

`open_source` finds the `Origin` of the rows (a table in memory, text files, typed files), and has
`io.sniff` settle how to read it. `Source.read` gets the rows as parts, cleans their cells, checks
each against what was sniffed, chooses one format for each column, and converts.
"""

from orework.io.columns import Column, Role
from orework.io.parse.cleaning import clean_ids, note_case_variants
from orework.io.read.opening import Data, open_source
from orework.io.read.source import EncodedRows, Source

__all__ = [
    "Column",
    "Data",
    "EncodedRows",
    "Role",
    "Source",
    "clean_ids",
    "note_case_variants",
    "open_source",
]
