"""Numbers the communities 0, 1, ... by falling size, and then by their least vertex.

Each label's arbiter adds up the parts of its community. If there are few, one arbiter has them all
and ranks them. Otherwise the owner of each least vertex does, knowing only how many communities of
each size the other shards have.
"""

from functools import partial
from typing import Any

import numpy as np

from orework import memory
from orework.communities import questions
from orework.communities.kernels import roles
from orework.communities.kernels.graph import NONE
from orework.communities.questions import Pending, Questions, answer, arbiters_of, ask
from orework.communities.roles import Outcome
from orework.communities.shards import Shard, Shards, distinct, stretches
from orework.engine import Threads
from orework.kernels.arrays import Codes, Ints, offsets_of

# What an arbiter keeps: its pending questions, and the place of each one's community.
_Arbiter = tuple[Pending, Codes]
# The distinct sizes of some communities, and how many have each.
_Sizes = tuple[Codes, Ints]


def number_communities(found: Shards[Outcome]) -> Shards[Outcome]:
    """Replace each label, of ghosts too, with the number of its community."""
    are_few = found.count == 1 or found.known <= questions.FEW
    wholes = ask(found, partial(_parts, arbiters=1 if are_few else found.count)).map(_wholes)
    if are_few:
        ranked = wholes.map(lambda _, state: (state[0], _ranks(state[1])))
    else:
        ranked = answer(ask(wholes, _to_least).exchange(_tell_sizes).map(_ranks_among_all))
    answered = answer(ranked.map(lambda _, state: (state[0][0], state[1][state[0][1]])))
    return answered.map(partial(_renumber, threads=found.engine.threads))


def _parts(shard: Shard, outcome: Outcome, arbiters: int) -> Questions:
    """Each label that the shard knows, with its own vertices' number and its least vertex here."""
    names, places = shard.dense(outcome.labels)
    sizes, leasts = np.zeros(len(names), np.uint32), np.full(len(names), NONE, np.uint32)
    for part in stretches(len(places)):
        own = shard.own
        roles.measure_communities(places[part], part.start, own.start, own.stop, sizes, leasts)
    used = np.flatnonzero(leasts != NONE)
    fields = np.array([names[used], sizes[used], shard.codes[leasts[used]]])
    to = arbiters_of(fields[0], arbiters)
    return Questions(fields, to, (outcome._replace(labels=places), len(names), used))


def _wholes(_: Shard, asked: tuple[Pending, Codes]) -> tuple[_Arbiter, Codes]:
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


def _to_least(shard: Shard, state: tuple[_Arbiter, Codes]) -> Questions:
    arbiter, wholes = state
    return Questions(wholes, np.searchsorted(shard.fences[1:], wholes[1], side="right"), arbiter)


def _tell_sizes(shard: Shard, asked: tuple[Pending, Codes]) -> tuple[Any, list[_Sizes]]:
    return asked, [np.unique(asked[1][0], return_counts=True)] * shard.count


def _ranks_among_all(
    shard: Shard, received: tuple[tuple[Pending, Codes], list[_Sizes]]
) -> tuple[Pending, Codes]:
    """Larger communities of other shards go first, and equal ones if their shard is an earlier."""
    (pending, wholes), letters = received
    keys, counts = np.concatenate(
        [
            [2 * sizes.astype(np.int64) + (sender < shard.number), tally * (sender != shard.number)]
            for sender, (sizes, tally) in enumerate(letters)
        ],
        axis=1,
    )
    order = np.argsort(-keys)
    ahead = offsets_of(counts[order])[
        np.searchsorted(-keys[order], -2 * wholes[0].astype(np.int64))
    ]
    return pending, _ranks(wholes) + ahead.astype(np.uint32)


def _renumber(
    _: Shard, answered: tuple[tuple[Outcome, int, Ints], Codes], threads: Threads
) -> Outcome:
    (outcome, names, used), numbers = answered
    table, labels = memory.empty(names, np.uint32), memory.empty(len(outcome.labels), np.uint32)
    table[used] = numbers
    threads.map(
        lambda part: roles.translate(outcome.labels[part], table, labels[part]),
        stretches(len(labels)),
    )
    return outcome._replace(labels=labels)
