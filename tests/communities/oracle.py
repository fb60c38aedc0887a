"""SCAN by its definitions, on sets and fractions."""

from collections import Counter, defaultdict
from fractions import Fraction
from math import sqrt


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
