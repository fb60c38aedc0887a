"""What a depth-first search is asked, and the memory that it works in.

The search keeps its own stack, so that it can return to Python at any node and go on later. That
is how it answers Ctrl-C, gets more memory, and learns of a threshold that has risen.
"""

from typing import NamedTuple

import numpy as np

from orework.kernels.arrays import Codes, Flags, Floats, Ints, Structs, struct
from orework.kernels.sorter import Sorter
from orework.lattice.kernels.families import Sizes
from orework.lattice.kernels.selection import Batch

ALL, CLOSED, MAXIMAL, RULES = range(4)

# In units of about a nanosecond.
WORK_PER_CALL = 20_000_000
WORK_PER_NODE = 50


class Query(NamedTuple):
    """What to find. The search knows an item by its rank, which is 0 for the most frequent.

    Attributes:
        target: `ALL`, `CLOSED`, `MAXIMAL` or `RULES`.
        min_count: The least count of a set, or of a rule.
        confidences: For each code, the least confidence of a rule that concludes the item.
        sizes: The sizes of the sets, or of the rules' antecedents.
        codes: For each rank, the code under which the item is reported.
        consequents: For each code, whether a rule may conclude the item. Else all true.
        are_classes: Whether the consequents are classes: they are counted, and join no set.
        stops_when_certain: Whether a set whose rows are all of one class is left unextended.
        chance: The chance that a node is visited, given that its parent is. Below 1 for a probe.
    """

    target: int
    min_count: int
    confidences: Floats
    sizes: Sizes
    codes: Codes
    consequents: Flags
    are_classes: bool = False
    stops_when_certain: bool = False
    chance: float = 1.0

    @property
    def descent(self) -> bool | None:
        """None for rules of two items in rows, which are all found at the roots. Else True."""
        are_pairs = self.target == RULES and self.sizes.most == 1 and not self.are_classes
        return None if are_pairs else True


class Database(NamedTuple):
    """Rows, and lists of occurrences in them."""

    rows: Codes
    occurrences: Codes


# An item that is frequent together with a node's set. `start` and `stop` bound its occurrences,
# or `start` is where its bitset begins.
CANDIDATE = struct(item=np.int64, count=np.int64, start=np.int64, stop=np.int64)

# A node of the search: a set of items, and its candidates.
NODE = struct(
    count=np.int64,
    # `candidates[first:end]`. Those from `next` on are yet to be added to the set. Those before it
    # belong to other branches, and are only counted, for the closure check and for rules.
    first=np.int64,
    next=np.int64,
    end=np.int64,
    # The candidates from here on are not visited. The depth-first search sets it only for node 0.
    last=np.int64,
    # `trail[set_start:set_end]` is the set, as a family's items.
    set_start=np.int64,
    set_end=np.int64,
    perfect=np.int64,
    # The bitset of the set's rows is `words[path : path + width]`. Without a width the node has
    # occurrences instead, and the projected database is in use up to the two ends.
    width=np.int64,
    path=np.int64,
    rows_end=np.int64,
    occurrences_end=np.int64,
    # What the children of all nodes that have stood at this depth have reported and cost.
    sets_below=np.int64,
    visits_below=np.int64,
)

# How far the search has come, and what it has reported since Python last took the output.
STATUS = struct(
    depth=np.int64, random=np.int64, nodes=np.int64, sets=np.int64, heads=np.int64, items=np.int64
)


class Arenas(NamedTuple):
    """The arrays that grow on demand."""

    candidates: Structs
    trail: Codes
    rows: Codes
    occurrences: Codes
    words: Ints
    heads: Structs
    items: Codes


CANDIDATES, TRAIL, ROWS, OCCURRENCES, WORDS, HEADS, ITEMS = range(len(Arenas._fields))


class Scratch(NamedTuple):
    """The arrays of fixed size.

    Attributes:
        status: One `STATUS`.
        needs: For each arena, a length that it was found to lack.
        nodes: The stack. The candidates of node 0 are the roots to search from.
        tally: A number for each item, all zero between nodes.
        touched: Room for a list of items.
        batch: For the rows that are being read.
        sorter: Empty between nodes.
        free_bits: For `set_row_bits`.
    """

    status: Structs
    needs: Ints
    nodes: Structs
    tally: Ints
    touched: Codes
    batch: Batch
    sorter: Sorter
    free_bits: Ints
