"""Connected components of labels across shards, in a logarithmic number of rounds.

Each shard keeps its links, and a *name* for each of its labels. In a round it tells each name's
key owner the least name that it is joined with here, and the owner answers with the least that it
reaches through all that it was told. Names are scrambled between rounds, so at most 3/4 of the
linked ones are expected to remain, however long the paths are. An owner hears of a name once from
each shard, however many links it has. Few names go to one shard, which ends the work at once.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from orework.communities.dataset.shards import GraphShards, Shard, distinct
from orework.communities.kernels.graph import NONE
from orework.engine.requests import Pending, Requests, answer, ask
from orework.kernels import union_find
from orework.kernels.arrays import Codes


class Links(NamedTuple):
    """The `labels` that a shard asks about in one setting, each linked to one of `others`."""

    labels: Codes
    others: Codes


class _Groups(NamedTuple):
    """The same labels, the `places` of their `names`, and where each name's least partner is."""

    labels: Codes
    places: Codes
    names: Codes
    partners: Codes


_Linked = tuple[Any, list[Links]]
_Named = tuple[Any, list[_Groups]]


def least_labels(
    shards: GraphShards[_Linked], settings: int
) -> GraphShards[tuple[Any, list[Codes]]]:
    """For each label, the least that it is linked to, through any shard. The rest is passed on."""
    few = shards.info.sizes.few_requests // -(-settings // shards.count)
    if (most := shards.info.known) > few:
        shards = shards.checkpoint()
        most = max(shards.add_up(lambda _, state: [len(links.labels) for links in state[1]]))
    if most <= few:
        return _round(shards, _all_links)
    named = shards.map(lambda _, state: (state[0], list(map(_first_names, state[1]))))
    are_linked = True
    while are_linked and most > few:
        named = _round(named, _partners).map(_rename).checkpoint()
        links, *names = named.add_up(_count_links)
        are_linked, most = links > 0, max(names)
    return _round(named, partial(_minima, are_few=most <= few)).map(_finish)


def _round(
    shards: GraphShards[Any], write: Callable[[Shard, Any], Requests]
) -> GraphShards[tuple[Any, list[Codes]]]:
    """What each shard kept, and for each setting the answers to its requests."""
    answered = answer(ask(shards, write).map(_resolve))
    return answered.map(lambda _, state: (state[0][0], np.split(state[1], state[0][1])))


def _requests(shard: Shard, parts: Sequence[Sequence[Codes]], kept: Any, are_few: bool) -> Requests:
    """From each setting's names, partners and perhaps minima."""
    lengths = [len(part[0]) for part in parts]
    settings = np.arange(len(parts), dtype=np.uint32).repeat(lengths)
    fields = np.array([settings, *map(np.concatenate, zip(*parts, strict=True))])
    to = settings * shard.count // len(parts) if are_few else fields[1] % shard.count
    return Requests(fields, to, (kept, np.cumsum(lengths)[:-1]))


def _all_links(shard: Shard, state: _Linked) -> Requests:
    return _requests(shard, state[1], state[0], are_few=True)


def _partners(shard: Shard, state: _Named) -> Requests:
    parts = [(groups.names, groups.names[groups.partners]) for groups in state[1]]
    return _requests(shard, parts, state, are_few=False)


def _minima(shard: Shard, state: _Named, are_few: bool) -> Requests:
    """In the last round each name brings the least of its labels."""
    parts = []
    for labels, places, names, partners in state[1]:
        minima = np.full_like(names, NONE)
        np.minimum.at(minima, places, labels)
        parts.append((names, names[partners], minima))
    return _requests(shard, parts, (state[0], [groups.places for groups in state[1]]), are_few)


def _resolve(_: Shard, asked: tuple[Pending, Codes]) -> tuple[Pending, Codes]:
    """For each name, the least name that it is joined with, or the least of `minima` if given."""
    pending, (settings, names, partners, *minima) = asked
    answers = np.empty_like(names)
    for setting in np.flatnonzero(np.bincount(settings)):
        rows = np.flatnonzero(settings == setting)
        places, least, roots = _join(names[rows], partners[rows])
        if minima:
            least = np.full_like(least, NONE)
            np.minimum.at(least, roots[places], minima[0][rows])
        answers[rows] = least[roots][places]
    return pending, answers


def _join(lefts: Codes, rights: Codes) -> tuple[Codes, Codes, Codes]:
    """The places of `lefts` among all names, those names, and the least place that each reaches."""
    names, places = distinct(np.concatenate([lefts, rights]))
    roots = np.arange(len(names), dtype=np.uint32)
    union_find.unite(roots, *places.reshape(2, -1))
    union_find.flatten(roots)
    return places[: len(lefts)], names, roots


def _first_names(links: Links) -> _Groups:
    return _Groups(links.labels, *_join(_scrambled(links.labels), _scrambled(links.others)))


def _rename(_: Shard, answered: tuple[_Named, list[Codes]]) -> _Named:
    (kept, all_groups), all_answers = answered
    renamed = []
    for groups, names in zip(all_groups, map(_scrambled, all_answers), strict=True):
        places, *joined = _join(names, names[groups.partners])
        renamed.append(_Groups(groups.labels, places[groups.places], *joined))
    return kept, renamed


def _scrambled(names: Codes) -> Codes:
    """A permutation of the 32-bit numbers that keeps nothing of their order."""
    mixed: Codes = (names + np.uint32(1)) * np.uint32(0x9E37_79B1)
    mixed = (mixed ^ mixed >> 16) * np.uint32(0x85EB_CA6B)
    mixed ^= mixed >> 15
    return mixed


def _count_links(_: Shard, state: _Named) -> list[int]:
    links = sum(np.count_nonzero(each.names[each.partners] != each.names) for each in state[1])
    return [int(links), *(len(each.names) for each in state[1])]


def _finish(_: Shard, answered: tuple[Any, list[Codes]]) -> tuple[Any, list[Codes]]:
    (kept, all_places), all_leasts = answered
    return kept, [least[places] for least, places in zip(all_leasts, all_places, strict=True)]
