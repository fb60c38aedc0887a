"""Joins labels that are linked across shards, in a logarithmic number of rounds.

Each shard keeps its links, and a *name* for each of its labels. In a round it tells each name's
arbiter the least name that it is joined with here, and the arbiter answers with the least that it
reaches through all that it was told. Names are scrambled between rounds, so at most 3/4 of the
linked ones are expected to remain, however long the paths are. An arbiter hears of a name once from
each shard, however many links it has. Few names go to one arbiter, which ends the work at once.
"""

from functools import partial
from typing import Any, NamedTuple

import numpy as np

from orework.communities import questions
from orework.communities.kernels.graph import NONE
from orework.communities.questions import Pending, Questions, answer, ask
from orework.communities.shards import Shard, Shards, distinct
from orework.kernels import union_find
from orework.kernels.arrays import Codes, offsets_of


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


_State = tuple[Any, list[_Groups]]


def least_labels(
    shards: Shards[tuple[Any, list[Links]]], settings: int
) -> Shards[tuple[Any, list[Codes]]]:
    """For each label, the least that it is linked to, through any shard. The rest is passed on."""
    named = shards.map(lambda _, state: (state[0], list(map(_first_names, state[1]))))
    few = questions.FEW // -(-settings // shards.count)
    are_few = shards.known <= few
    while not are_few:
        named = named.checkpoint()
        links, *names = named.add_up(_census)
        are_few = max(names) <= few
        if are_few or not links:
            break
        named = _round(named, are_few=False, is_last=False).map(_rename)
    return _round(named, are_few=are_few, is_last=True).map(_finish)


def _round(named: Shards[_State], *, are_few: bool, is_last: bool) -> Shards[tuple[_State, Codes]]:
    return answer(ask(named, partial(_write, are_few=are_few, is_last=is_last)).map(_arbitrate))


def _first_names(links: Links) -> _Groups:
    return _Groups(links.labels, *_join(_scrambled(links.labels), _scrambled(links.others)))


def _join(lefts: Codes, rights: Codes) -> tuple[Codes, Codes, Codes]:
    """The places of `lefts` among all names, those names, and the least place that each reaches."""
    names, places = distinct(np.concatenate([lefts, rights]))
    roots = np.arange(len(names), dtype=np.uint32)
    union_find.unite(roots, *places.reshape(2, -1))
    union_find.flatten(roots)
    return places[: len(lefts)], names, roots


def _scrambled(names: Codes) -> Codes:
    """A permutation of the 32-bit numbers that keeps nothing of their order."""
    mixed = (names + np.uint32(1)) * np.uint32(0x9E37_79B1)
    mixed = (mixed ^ mixed >> 16) * np.uint32(0x85EB_CA6B)
    mixed ^= mixed >> 15
    return mixed


def _census(_: Shard, state: _State) -> list[int]:
    links = sum(np.count_nonzero(each.names[each.partners] != each.names) for each in state[1])
    return [int(links), *(len(each.names) for each in state[1])]


def _write(shard: Shard, state: _State, are_few: bool, is_last: bool) -> Questions:
    """Each setting, name, partner and bid. The least bid among those joined is the answer."""
    parts = []
    for setting, (labels, places, names, partners) in enumerate(state[1]):
        bids = names[partners]
        if is_last:
            bids = np.full_like(names, NONE)
            np.minimum.at(bids, places, labels)
        parts.append([np.full_like(names, setting), names, names[partners], bids])
    fields = np.concatenate(parts, axis=1)
    return Questions(fields, fields[0 if are_few else 1] % shard.count, state)


def _arbitrate(_: Shard, asked: tuple[Pending, Codes]) -> tuple[Pending, Codes]:
    pending, (settings, names, partners, bids) = asked
    answers = np.empty_like(bids)
    for setting in np.flatnonzero(np.bincount(settings)):
        rows = np.flatnonzero(settings == setting)
        places, known, roots = _join(names[rows], partners[rows])
        least, groups = np.full_like(known, NONE), roots[places]
        np.minimum.at(least, groups, bids[rows])
        answers[rows] = least[groups]
    return pending, answers


def _by_setting(all_groups: list[_Groups], answers: Codes) -> list[tuple[_Groups, Codes]]:
    cuts = offsets_of(np.array([len(groups.names) for groups in all_groups]))
    return list(zip(all_groups, np.split(answers, cuts[1:-1]), strict=True))


def _rename(_: Shard, answered: tuple[_State, Codes]) -> _State:
    (kept, all_groups), answers = answered
    renamed = []
    for groups, names in _by_setting(all_groups, _scrambled(answers)):
        places, *joined = _join(names, names[groups.partners])
        renamed.append(_Groups(groups.labels, places[groups.places], *joined))
    return kept, renamed


def _finish(_: Shard, answered: tuple[_State, Codes]) -> tuple[Any, list[Codes]]:
    (kept, all_groups), answers = answered
    return kept, [least[groups.places] for groups, least in _by_setting(all_groups, answers)]
