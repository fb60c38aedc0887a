"""How a search cuts up its work. No value here changes a result."""

from typing import NamedTuple

from orework.kernels.bits import LANE


class Pace(NamedTuple):
    """The sizes of a search's steps. Small ones send a small input down the paths of a huge one.

    Attributes:
        cells_per_branch: The kernel reads a root's rows in one go, and for more than these Ctrl-C
            would wait too long.
        cells_per_split: A row may go to many shards, so a block is split in pieces whose copies
            have about these cells.
        counts_per_stage: Bounds what a stage of the tree sends to each block and gets back.
        words_per_tile: The tree counts bitsets in tiles this wide, which stay in the cache.
        visits_before_probing: A search that has made so many visits is first probed.
        visits_per_probed_visit: How much less work a probe does than the search has done.
        calls_before_a_pause: The calls of the kernel before a thread may share its job.
        arena_length: The first length of a workspace's arenas.
        output_lengths: The least room for heads and for items, once the output's arenas are full.
    """

    cells_per_branch: int = 1 << 27
    cells_per_split: int = 1 << 24
    counts_per_stage: int = 1 << 20
    words_per_tile: int = 128 * LANE
    visits_before_probing: int = 2_000_000
    visits_per_probed_visit: int = 300
    calls_before_a_pause: int = 3
    arena_length: int = 1 << 16
    output_lengths: tuple[int, int] = (1 << 16, 1 << 19)


USUAL_PACE = Pace()
