"""Cuts the work of C = XᵀX into tiles whose size does not grow with the input.

The items are divided into groups. The cells of C between two groups need only those two groups'
columns of X, and only the users who have something in both.
"""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import combinations, count, pairwise
from typing import Any, NamedTuple

import numpy as np

from orework.engine import Blocks, Engine, Threads
from orework.kernels.arrays import Array, Codes, Ints, offsets_of
from orework.recommender.dataset import matrices
from orework.recommender.kernels.matrix import Matrix
from orework.recommender.kernels.product import SINGLE

_BYTES_PER_ENTRY = 8
_LEAST_SUPERNODE_USERS = 1000  # Fewer are not worth tasks of their own.


class Tile(NamedTuple):
    """All that the cells of C from one group of items to another need.

    Attributes:
        items: The first group, ascending.
        by_item: The tile's users who like each of them. All other items have empty rows.
        by_user: Each user's likes in the second group.
        lengths: Each user's number of likes, in all groups.
        copies: The number of like users that each stands for, or `SINGLE`.
    """

    items: Ints
    by_item: Matrix
    by_user: Matrix
    lengths: Array
    copies: Codes = SINGLE


class _Strip(NamedTuple):
    """Some users' likes in one group. Narrow counts travel better than offsets."""

    counts: Array
    columns: Array


class _Piece(NamedTuple):
    """One block's users for a pair of groups, with a strip for each group."""

    strips: list[_Strip]
    lengths: Array
    copies: Codes = SINGLE


def group_items(popularity: Ints, cells: int, engine: Engine) -> list[Ints]:
    """The fewest groups whose pairs are enough shards for the likes and for `cells` of C.

    Items are assigned round-robin, the most liked first, which evens out the groups' likes and also
    each long history. A supernode, which would outweigh its group, is a group of its own.
    """
    likes = int(popularity.sum())
    groups = next(
        groups
        for groups in count(1)
        if groups * (groups + 1) // 2
        >= engine.shard_count(_BYTES_PER_ENTRY * (groups * likes + cells))
    )
    if groups == 1:
        return [np.arange(len(popularity))]
    ranked = np.argsort(-popularity, kind="stable")
    supernodes = int(
        np.count_nonzero(popularity > max(likes // (2 * groups), _LEAST_SUPERNODE_USERS))
    )
    members = [np.sort(ranked[first::groups]) for first in range(supernodes, supernodes + groups)]
    return [*filter(len, members), *ranked[:supernodes, None]]


def cut(likes: Blocks[Matrix], groups: list[Ints], threads: Threads) -> Blocks[Tile]:
    """A tile for each ordered pair of groups. Both orders share a task, and its bytes."""
    if len(groups) == 1:
        return likes.shuffle(1, lambda block: [block]).map(partial(_whole, groups[0], threads))
    # Pairs of two groups are twice the work, so they start first.
    pairs = [*combinations(range(len(groups)), 2), *((it,) for it in range(len(groups)))]
    pieces = likes.shuffle(len(pairs), partial(_Pieces, groups, pairs))
    return pieces.flat_map(partial(_assemble, groups, threads))


def _whole(items: Ints, threads: Threads, blocks: list[Matrix]) -> Tile:
    likes = matrices.stacked(blocks)
    return Tile(items, matrices.transposed(likes, len(items), threads), likes, likes.lengths)


class _Pieces(Sequence[Any]):
    """A block's piece for each pair. Together they outweigh it, so each is made when asked for."""

    def __init__(self, groups: list[Ints], pairs: list[tuple[int, ...]], likes: Matrix) -> None:
        self._groups, self._pairs = groups, pairs
        self._lengths = _narrow(likes.lengths)
        self._users, self._strips = zip(*_strips(likes, groups), strict=True)
        self._marks = np.zeros(likes.row_count, np.bool_)

    def __len__(self) -> int:
        return len(self._pairs)

    def __getitem__(self, index: Any) -> Any:
        pair = self._pairs[index]
        masks = [self._has(one, other) for one, other in zip(pair, pair[::-1], strict=True)]
        lengths = self._lengths[self._users[pair[0]][masks[0]]]
        if all(len(self._groups[group]) == 1 for group in pair):
            # These users differ only in their numbers of likes, so two supernodes take little room.
            lengths, copies = np.unique(lengths, return_counts=True)
            firsts = [self._strips[group].columns[:1].repeat(len(lengths)) for group in pair]
            strips = [_Strip(np.ones(len(lengths), np.uint8), columns) for columns in firsts]
            return pair, _Piece(strips, lengths, copies.astype(np.uint32))
        strips = [_only(self._strips[group], mask) for group, mask in zip(pair, masks, strict=True)]
        return pair, _Piece(strips, lengths)

    def _has(self, group: int, other: int) -> Array:
        """Which users of one group also have something in the other."""
        self._marks[self._users[other]] = True
        found: Array = self._marks[self._users[group]]
        self._marks[self._users[other]] = False
        return found


def _strips(likes: Matrix, groups: list[Ints]) -> Iterator[tuple[Ints, _Strip]]:
    """For each group, the users who have something in it, and what they have."""
    group_of = np.empty(sum(map(len, groups)), np.min_scalar_type(len(groups)))
    for group, items in enumerate(groups):
        group_of[items] = group
    of_entries = group_of[likes.columns]
    order, rows = np.argsort(of_entries, kind="stable"), matrices.row_of_each(likes)
    for first, last in pairwise(offsets_of(np.bincount(of_entries, minlength=len(groups)))):
        users, counts = np.unique(rows[order[first:last]], return_counts=True)
        yield users.astype(np.int64), _Strip(_narrow(counts), likes.columns[order[first:last]])


def _only(strip: _Strip, is_kept: Array) -> _Strip:
    return _Strip(strip.counts[is_kept], strip.columns[is_kept.repeat(strip.counts)])


def _narrow(counts: Ints) -> Array:
    return counts.astype(np.min_scalar_type(counts.max(initial=0)))


def _assemble(
    groups: list[Ints], threads: Threads, found: list[tuple[tuple[int, ...], _Piece]]
) -> Iterator[Tile]:
    pair, width = found[0][0], sum(map(len, groups))
    strips, *of_users = zip(*(piece for _, piece in found), strict=True)
    lengths, copies = map(np.concatenate, of_users)
    sides = [_joined(side) for side in zip(*strips, strict=True)]
    for group, own, other in zip(pair, sides, sides[::-1], strict=True):
        yield Tile(groups[group], matrices.transposed(own, width, threads), other, lengths, copies)


def _joined(strips: Sequence[_Strip]) -> Matrix:
    counts, columns = map(np.concatenate, zip(*strips, strict=True))
    return Matrix(offsets_of(counts), columns)
