"""Numbers the communities 0, 1, ... by falling size, and then by their least vertex.

Each label's key owner adds up the parts of its community. If there are few, one shard has them all
and ranks them. Otherwise the owner of each least vertex does, knowing only how many communities of
each size the other shards have.
"""

from functools import partial
from typing import Any

import numpy as np

from orework.communities.dataset.shards import GraphShards, Shard, chunks, distinct
from orework.communities.kernels import roles
from orework.communities.kernels.graph import NONE
from orework.communities.model import Assignment
from orework.engine.requests import Pending, Requests, answer, ask, key_owners
from orework.kernels.arrays import Codes, Ints, offsets_of

# What a key owner keeps: its pending requests, and the place of each one's community.
_KeyOwner = tuple[Pending, Codes]
# The distinct sizes of some communities, and how many have each.
_Sizes = tuple[Codes, Ints]


def number_communities(found: GraphShards[Assignment]) -> GraphShards[Assignment]:
    """Replace each label, of ghosts too, with the number of its community."""
    are_few = found.count == 1 or found.info.known <= found.info.sizes.few_requests
    wholes = ask(found, partial(_parts, owners=1 if are_few else found.count)).map(_wholes)
    if are_few:
        ranked = wholes.map(lambda _, state: (state[0], _ranks(state[1])))
    else:
        ranked = answer(ask(wholes, _to_least).exchange(_tell_sizes).map(_ranks_among_all))
    answered = answer(ranked.map(lambda _, state: (state[0][0], state[1][state[0][1]])))
    return answered.map(_renumber)


def _parts(shard: Shard, assignment: Assignment, owners: int) -> Requests:
    """Each label that the shard knows, with its own vertices' number and its least vertex here."""
    names, places = shard.dense(assignment.labels)
    sizes, leasts = np.zeros(len(names) + 1, np.uint32), np.full(len(names) + 1, NONE, np.uint32)
    for part in chunks(len(places)):
        own = shard.own
        roles.measure_communities(places[part], part.start, own.start, own.stop, sizes, leasts)
    used = np.flatnonzero(leasts[:-1] != NONE)
    fields = np.array([names[used], sizes[used], shard.codes[leasts[used]]])
    to = key_owners(fields[0], owners)
    return Requests(fields, to, (assignment._replace(labels=places), len(names), used))


def _wholes(_: Shard, asked: tuple[Pending, Codes]) -> tuple[_KeyOwner, Codes]:
    """The size and the least vertex of each community."""
    pending, (labels, sizes, leasts) = asked
    names, places = distinct(labels)
    wholes = np.array([np.zeros_like(names), np.full_like(names, NONE)])
    np.add.at(wholes[0], places, sizes)
    np.minimum.at(wholes[1], places, leasts)
    return (pending, places), wholes


def _ranks(wholes: Codes) -> Codes:
    sizes, leasts = wholes
    ranks = np.empty(len(sizes), np.uint32)
    ranks[np.argsort((~sizes).astype(np.uint64) << 32 | leasts)] = np.arange(len(sizes))
    return ranks


def _to_least(shard: Shard, state: tuple[_KeyOwner, Codes]) -> Requests:
    owner, wholes = state
    return Requests(wholes, shard.owners(wholes[1]), owner)


def _tell_sizes(shard: Shard, asked: tuple[Pending, Codes]) -> tuple[Any, list[_Sizes]]:
    return asked, [np.unique(asked[1][0], return_counts=True)] * shard.count


def _ranks_among_all(
    shard: Shard, received: tuple[tuple[Pending, Codes], list[_Sizes]]
) -> tuple[Pending, Codes]:
    """Larger communities of other shards go first, and equal ones if their shard is an earlier."""
    (pending, wholes), messages = received
    keys, counts = np.concatenate(
        [
            [2 * sizes.astype(np.int64) + (sender < shard.number), tally * (sender != shard.number)]
            for sender, (sizes, tally) in enumerate(messages)
        ],
        axis=1,
    )
    order = np.argsort(-keys)
    ahead = offsets_of(counts[order])[
        np.searchsorted(-keys[order], -2 * wholes[0].astype(np.int64))
    ]
    return pending, _ranks(wholes) + ahead.astype(np.uint32)


def _renumber(_: Shard, answered: tuple[tuple[Assignment, int, Ints], Codes]) -> Assignment:
    (assignment, names, used), numbers = answered
    table = np.full(names + 1, NONE, np.uint32)
    table[used] = numbers
    return assignment._replace(labels=table.take(assignment.labels, mode="clip"))
