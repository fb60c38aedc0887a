"""Request and response between shards, in two shuffles: each request gets one answer."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from orework.engine.messages import Info, Shard, Shards, State
from orework.kernels.arrays import Array, Codes, Ints, offsets_of


class Requests(NamedTuple):
    """A column of `fields` for each request, the shard that each goes `to`, and what is `kept`."""

    fields: Array
    to: Array
    kept: Any


class Pending(NamedTuple):
    """What a shard kept, the order in which its requests went, and how many came from each."""

    kept: Any
    order: Codes | None
    lengths: Ints


def ask(
    shards: Shards[Shard, Info, State], write: Callable[[Shard, State], Requests]
) -> Shards[Shard, Info, tuple[Pending, Array]]:
    """Bring each shard the fields of the requests that are put to it."""
    count = shards.count

    def post(shard: Shard, state: State) -> tuple[tuple[Any, Codes | None], list[Array]]:
        fields, to, kept = write(shard, state)
        if (to[:-1] <= to[1:]).all():
            return (kept, None), np.split(fields, to.searchsorted(np.arange(1, count)), axis=1)
        order, parts = rows_by_shard(to, count)
        return (kept, order.astype(np.uint32)), [fields.take(rows, axis=1) for rows in parts]

    def receive(_: Shard, received: tuple[Any, list[Array]]) -> tuple[Pending, Array]:
        (kept, order), messages = received
        lengths = np.array([message.shape[1] for message in messages])
        return Pending(kept, order, lengths), np.concatenate(messages, axis=1)

    return shards.exchange(post).map(receive)


def answer(
    asked: Shards[Shard, Info, tuple[Pending, Array]],
) -> Shards[Shard, Info, tuple[Any, Array]]:
    """From an answer for each request that came, to what each shard kept and its own answers."""

    def post(_: Shard, state: tuple[Pending, Array]) -> tuple[Pending, list[Array]]:
        return state[0], np.split(state[1], offsets_of(state[0].lengths)[1:-1])

    def receive(_: Shard, received: tuple[Pending, list[Array]]) -> tuple[Any, Array]:
        pending, answers = received[0], np.concatenate(received[1])
        if pending.order is not None:
            answers[pending.order] = answers.copy()
        return pending.kept, answers

    return asked.exchange(post).map(receive)


def key_owners(keys: Codes, shards: int) -> Codes:
    """The shard that owns each key, by a hash, since keys may follow a pattern."""
    return (keys * np.uint32(0x9E37_79B1) >> 8) % np.uint32(shards)


def rows_by_shard(to: Array, shards: int) -> tuple[Ints, list[Ints]]:
    """The rows in order of the shard that each goes to; and the same, cut into one part a shard."""
    order = np.argsort(to.astype(np.min_scalar_type(shards)), kind="stable")
    return order, np.split(order, np.bincount(to, minlength=shards).cumsum()[:-1])
