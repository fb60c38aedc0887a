"""Shards ask each other about communities, and get an answer for each question, in two rounds."""

from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

import numpy as np

from orework.communities.shards import Shard, Shards
from orework.kernels.arrays import Array, Codes, Ints, offsets_of

State = TypeVar("State")

# So few questions are better answered in one shard, which saves rounds.
FEW = 8_000_000


class Questions(NamedTuple):
    """A column of `fields` for each question, the shard that each goes `to`, and what is `kept`."""

    fields: Codes
    to: Array
    kept: Any


class Pending(NamedTuple):
    """What a shard kept, the order in which its questions went, and how many came from each."""

    kept: Any
    order: Codes | None
    lengths: Ints


def ask(
    shards: Shards[State], write: Callable[[Shard, State], Questions]
) -> Shards[tuple[Pending, Codes]]:
    """Bring each shard the fields of the questions that are put to it."""

    def post(shard: Shard, state: State) -> tuple[tuple[Any, Codes | None], list[Codes]]:
        fields, to, kept = write(shard, state)
        if (to[:-1] <= to[1:]).all():
            return (kept, None), np.split(
                fields, to.searchsorted(np.arange(1, shard.count)), axis=1
            )
        order, parts = rows_by_shard(to, shard.count)
        return (kept, order.astype(np.uint32)), [fields.take(rows, axis=1) for rows in parts]

    def receive(_: Shard, received: tuple[Any, list[Codes]]) -> tuple[Pending, Codes]:
        (kept, order), letters = received
        lengths = np.array([letter.shape[1] for letter in letters])
        return Pending(kept, order, lengths), np.concatenate(letters, axis=1)

    return shards.exchange(post).map(receive)


def answer(asked: Shards[tuple[Pending, Codes]]) -> Shards[tuple[Any, Codes]]:
    """From an answer for each question that came, to what each shard kept and its own answers."""

    def post(_: Shard, state: tuple[Pending, Codes]) -> tuple[Pending, list[Codes]]:
        return state[0], np.split(state[1], offsets_of(state[0].lengths)[1:-1])

    def receive(_: Shard, received: tuple[Pending, list[Codes]]) -> tuple[Any, Codes]:
        pending, answers = received[0], np.concatenate(received[1])
        if pending.order is not None:
            answers[pending.order] = answers.copy()
        return pending.kept, answers

    return asked.exchange(post).map(receive)


def arbiters_of(labels: Codes, shards: int) -> Codes:
    """A shard for each label, evenly even if the labels follow a pattern."""
    return (labels * np.uint32(0x9E37_79B1) >> 8) % np.uint32(shards)


def rows_by_shard(to: Array, shards: int) -> tuple[Ints, list[Ints]]:
    """The rows in order of the shard that each goes to; and the same, cut into one part a shard."""
    order = np.argsort(to.astype(np.min_scalar_type(shards)), kind="stable")
    return order, np.split(order, np.bincount(to, minlength=shards).cumsum()[:-1])
