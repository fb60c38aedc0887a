"""SCAN, Leiden and the links of products by their definitions, on sets, dicts and fractions."""

from collections import Counter, defaultdict
from fractions import Fraction
from itertools import combinations
from math import inf, sqrt


class NaiveScan:
    def __init__(self, edges, epsilon, mu):
        self.around = defaultdict(set)
        for u, v in edges:
            self.around[u] |= {u, v}
            self.around[v] |= {u, v}
        self.vertices = sorted(self.around)
        self.similar = {
            u: [v for v in self.neighbors(u) if self.square(u, v) >= Fraction(epsilon) ** 2]
            for u in self.vertices
        }
        self.cores = {u for u in self.vertices if len(self.similar[u]) + 1 >= mu}
        self.label = {}
        for core in sorted(self.cores):
            for reached in self.reach(core, lambda u: self.cores.intersection(self.similar[u])):
                self.label.setdefault(reached, core)
        self.memberships = {u: {self.label[u]} for u in self.cores}
        for u in set(self.vertices) - self.cores:
            cores = [v for v in self.similar[u] if v in self.cores]
            self.memberships[u] = {self.label[v] for v in cores}
            if cores:
                self.label[u] = self.label[min(cores, key=lambda v: (-self.square(u, v), v))]

    def neighbors(self, u):
        return sorted(self.around[u] - {u})

    def square(self, u, v):
        one, other = self.around[u], self.around[v]
        return Fraction(len(one & other) ** 2, len(one) * len(other))

    def similarity(self, u, v):
        one, other = self.around[u], self.around[v]
        return len(one & other) / sqrt(len(one) * len(other))

    @staticmethod
    def reach(start, step):
        seen, waiting = {start}, [start]
        while waiting:
            new = set(step(waiting.pop())) - seen
            seen |= new
            waiting += new
        return seen

    def role(self, u):
        if self.memberships[u]:
            return "core" if u in self.cores else "border"
        nearby = set().union(*(self.memberships[v] for v in self.neighbors(u)))
        return "hub" if len(nearby) >= 2 else "outlier"

    def vote(self, rounds):
        for _ in range(rounds):
            self._elect([{u} for u in self.vertices if u not in self.label])
        left = set(self.vertices) - set(self.label)
        self._elect([self.reach(u, lambda v: left & self.around[v]) for u in left])
        return self

    def _elect(self, groups):
        before = dict(self.label)
        for group in groups:
            votes = Counter()
            for u, v in [(a, b) for a in group for b in self.neighbors(a) if b in before]:
                votes[before[v]] += int(self.similarity(u, v) * 2**31)
            if votes:
                self.label |= dict.fromkeys(group, max(sorted(votes), key=votes.get))

    def groups(self):
        """Each label with its vertices, by falling size and then by the least vertex."""
        members = defaultdict(list)
        for u in sorted(self.label):
            members[self.label[u]].append(u)
        return dict(sorted(members.items(), key=lambda pair: (-len(pair[1]), pair[1])))

    def table(self):
        numbers = {label: number for number, label in enumerate(self.groups())}
        return [(u, numbers.get(self.label.get(u)), self.role(u)) for u in self.vertices]

    def membership_rows(self):
        numbers = {label: number for number, label in enumerate(self.groups())}
        pairs = ((u, c) for u in self.label for c in self.memberships[u] | {self.label[u]})
        return sorted((u, numbers[label]) for u, label in pairs)

    def edge_rows(self):
        pairs = ((u, v) for u in self.vertices for v in self.neighbors(u) if u < v)
        return [(u, v, self.similarity(u, v)) for u, v in pairs]


class NaiveLeiden:
    """Leiden as the page on internals defines it, on dicts. `weights` is keyed by pairs."""

    def __init__(self, weights, vertices, resolution, serial_arcs):
        self.ids, self.serial_arcs = sorted(vertices), serial_arcs
        self.arcs = {code: Counter() for code in range(len(self.ids))}
        for (u, v), weight in weights.items():
            self.arcs[self.ids.index(u)][self.ids.index(v)] += weight
            self.arcs[self.ids.index(v)][self.ids.index(u)] += weight
        self.strengths = {u: self.arcs[u].total() for u in self.arcs}
        self.total = sum(self.strengths.values())
        self.scale = resolution / max(self.total, 1)

    def groups(self, iterations=4):
        """The communities, each as its sorted ids."""
        labels = self.iterate(self.arcs, self.strengths, {u: u for u in self.arcs}, 0)
        for iteration in range(1, iterations):
            new = self.iterate(self.arcs, self.strengths, dict(labels), 1000 * iteration)
            labels = max(labels, new, key=self.quality)
        members = defaultdict(list)
        for u in filter(self.arcs.get, self.arcs):
            members[labels[u]].append(self.ids[u])
        return sorted(members.values())

    def quality(self, labels):
        inside = sum(w for u in labels for v, w in self.arcs[u].items() if labels[u] == labels[v])
        volumes = self.volumes(labels, self.strengths).values()
        return inside - Fraction(self.scale) * sum(volume**2 for volume in volumes)

    def iterate(self, arcs, strengths, labels, seed):
        active, least = set(arcs), -inf if self.is_serial(arcs) else 0
        for number in range(16):
            moves = 0
            for turn in self.turns(arcs, strengths, seed, number):
                due = [u for u in turn if u in active]
                active -= set(due)
                chosen = {u: self.best(u, arcs[u], strengths, labels, (), least) for u in due}
                moved = {u: label for u, label in chosen.items() if label != labels[u]}
                active |= {*moved, *(v for u in moved for v in arcs[u] if labels[v] != moved[u])}
                labels, moves = labels | moved, moves + len(moved)
            if moves <= 0.03 * len(arcs):
                break
        parts = {u: u for u in arcs}
        for turn in self.turns(arcs, strengths, seed, 0):
            alone = [u for u in turn if list(parts.values()).count(parts[u]) == 1]
            inside = {
                u: {v: w for v, w in arcs[u].items() if labels[v] == labels[u]} for u in alone
            }
            parts |= {u: self.best(u, inside[u], strengths, parts, alone) for u in alone}
        if len(set(parts.values())) == len(parts):
            return parts
        coarse = {part: Counter() for part in set(parts.values())}
        for u in arcs:
            for v in (v for v in arcs[u] if parts[u] != parts[v]):
                coarse[parts[u]][parts[v]] += arcs[u][v]
        start = {part: labels[part] for part in coarse}
        above = self.iterate(coarse, self.volumes(parts, strengths), start, seed + 1)
        return {u: above[parts[u]] for u in arcs}

    def is_serial(self, arcs):
        return sum(map(len, arcs.values())) <= self.serial_arcs

    def turns(self, arcs, strengths, seed, number):
        """The groups of vertices that choose at once."""
        if self.is_serial(arcs):
            keys = sorted((strengths[u].bit_length(), self.hash(u, seed) % 4, u) for u in arcs)
            return [[u] for *_, u in keys]
        return [[u for u in arcs if self.hash(u, seed) // 4**number % 4 == n] for n in range(4)]

    def best(self, u, arcs, strengths, labels, closed, least=0):
        towards, volumes = Counter(), self.volumes(labels, strengths)
        volumes[labels[u]] -= strengths[u]
        for v, weight in arcs.items():
            towards[labels[v]] += weight
        gains = {c: towards[c] - self.scale * strengths[u] * volumes[c] for c in volumes}
        choices = [c for c in sorted(set(towards) - set(closed)) if gains[c] > least]
        return max([labels[u], *choices], key=gains.get)

    @staticmethod
    def volumes(labels, strengths):
        volumes = Counter()
        for u, label in labels.items():
            volumes[label] += strengths[u]
        return volumes

    @staticmethod
    def hash(code, seed):
        value = (code + (seed + 1) * 0x9E3779B1) % 2**32
        for shift, factor in [(16, 0x85EBCA6B), (13, 0xC2B2AE35), (16, 1)]:
            value = (value ^ value >> shift) * factor % 2**32
        return value


def naive_cosines(baskets):
    """For each pair of products, the baskets that they share and the weight of their link."""
    baskets = [set(basket) for basket in baskets if len(set(basket)) > 1]
    held = Counter(item for basket in baskets for item in basket)
    pairs = {}
    for one, other in combinations(sorted(held), 2):
        sizes = [len(basket) for basket in baskets if {one, other} <= basket]
        weight = sum(1 / (size - 1) for size in sizes) / sqrt(held[one] * held[other])
        pairs[one, other] = len(sizes), weight
    return pairs
