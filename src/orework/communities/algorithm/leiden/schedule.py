"""The order in which vertices move. It follows from a hash of their codes, and from nothing else.

In a small level they move one after another. In a large one they move in synchronous sub-rounds
(Hamann, Strasser, Wagner and Zeitz, 2018), which threads and shards can share.
"""

from typing import NamedTuple

import numpy as np

from orework.kernels.arrays import Bytes, Codes

SUB_ROUNDS = 4
# Any shard can hold so many arcs, and one thread passes over them in a few milliseconds.
SERIAL_ARCS = 1 << 19


class Schedule(NamedTuple):
    """What the phases of one level need to know.

    Attributes:
        strength: The strength of the whole graph.
        serial_arcs: The most arcs of a level whose vertices move one after another.
        resolution: The resolution of modularity.
        seed: What the hash starts from. Each level of each iteration has its own.
    """

    strength: int
    serial_arcs: int = SERIAL_ARCS
    resolution: float = 1.0
    seed: int = 0

    @property
    def scale(self) -> float:
        return self.resolution / max(self.strength, 1)

    def of_next_level(self) -> "Schedule":
        return self._replace(seed=self.seed + 1)

    def hashes(self, codes: Codes) -> Codes:
        """32 bits for each vertex, by MurmurHash3's finalizer."""
        mixed: Codes = codes + np.uint32((self.seed + 1) * 0x9E37_79B1 % 2**32)
        mixed = (mixed ^ mixed >> 16) * np.uint32(0x85EB_CA6B)
        mixed = (mixed ^ mixed >> 13) * np.uint32(0xC2B2_AE35)
        mixed ^= mixed >> 16
        return mixed


def sub_rounds_of(hashes: Codes, round_number: int) -> Bytes:
    """The sub-round of each vertex. Each round uses other bits, so that no two always collide."""
    bits = (hashes >> np.uint32(2 * round_number % 32)).astype(np.uint8)
    return bits & np.uint8(SUB_ROUNDS - 1)
