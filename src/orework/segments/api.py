"""The public functions of the segments miner."""

from orework.segments.segments import Segments, find_segments

__all__ = ["Segments", "find_segments"]
