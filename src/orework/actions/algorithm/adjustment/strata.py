"""Runs the kernels of subclassification, on the sample or on the blocks of all rows."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from threading import Lock

import numpy as np

from orework import memory, progress
from orework.actions.dataset.attributes import Attributes
from orework.actions.dataset.cells import Block
from orework.actions.dataset.rows import Rows
from orework.actions.kernels.pooling import SUMS, Estimates, estimate_all
from orework.actions.kernels.strata import Actions, Rules, Scratch, Tile, sum_strata
from orework.actions.kernels.vectors import INTS
from orework.actions.model import sets
from orework.actions.model.design import Factor, build_design
from orework.engine import Blocks, Engine, Threads
from orework.kernels.arrays import Codes, Floats, Ints
from orework.lattice.kernels.columns import set_column_bits

_ROWS_PER_TILE, _ROWS_PER_CALL = 1 << 15, 1 << 25
_RULES_PER_CALL = 512


@dataclass(frozen=True)
class Estimator:
    """Rules, and all that it takes to sum their rows anywhere."""

    rules: Rules
    actions: Actions
    factors: list[Factor]
    attributes: Attributes
    places: Codes
    with_test: bool

    def tile(self, rows: Rows) -> Tile:
        """The rows' features, and a bitset for each item that a rule tests."""
        width = -(-len(rows.weights) // 64)
        bitsets = np.zeros((int(self.places.max()) + 1, width), np.int64)
        for attribute, first, codes in zip(
            self.attributes.members[:-1], self.attributes.firsts, rows.codes, strict=False
        ):
            places = self.places[first + attribute.places_of_codes].astype(np.int64)
            if places.any():
                set_column_bits(codes, places * width, bitsets.ravel())
        design = build_design(self.factors, rows.codes, len(rows.weights))
        if all(basis.fractions is None for factor in self.factors for basis in factor):
            design = design._replace(values=design.values[:1])
        return Tile(
            design, rows.weights, (rows.codes[-1] == 1).view(np.uint8), bitsets, self.places
        )

    def summer(self, tile: Tile, out: Floats) -> Callable[[Ints, Ints], None]:
        """For one thread, a function that adds the tile to the sums of some rules."""
        rows, width = len(tile.weights), tile.bitsets.shape[1]
        features = self.actions.coefficients.shape[2]
        estimates = Estimates(*out) if self.with_test else Estimates(*out)._replace(g=np.empty(0))
        scratch = Scratch(
            memory.empty(features, np.float32),
            memory.empty(2 * features, np.float32),
            np.empty((2, width), np.int64),
            np.empty((3, width), np.int64),
            memory.empty(2 * (rows + INTS), np.int64).reshape(2, -1),
            memory.empty(2 * rows, np.float32).reshape(2, rows),
            memory.empty(rows, np.uint8),
            memory.empty(rows * INTS, np.int64).reshape(rows, INTS),
        )
        return lambda order, sums: sum_strata(
            self.rules._replace(order=order), self.actions, tile, scratch, sums, estimates
        )

    def take(self, rules: Ints) -> "Estimator":
        """Only these rules, which keep equal actions together."""
        atoms, action_of, _ = self.rules
        taken = Rules(sets.take(atoms, rules), action_of[rules], np.arange(len(rules)))
        return replace(self, rules=taken)

    def on_rows(self, rows: Rows, threads: Threads) -> Floats:
        """The `Estimates` from rows that are all here. This also settles the actions' centres."""
        tile, order = self.tile(rows), self.rules.order
        out = memory.full((len(Estimates._fields), self.rules.atoms.row_count), np.nan)

        def new_worker() -> Callable[[slice], None]:
            add, sums = self.summer(tile, out), _no_sums(1)
            return lambda part: add(order[part], sums)

        most = min(len(order) // (4 * threads.count), _ROWS_PER_CALL // len(rows.weights)) + 32
        threads.map_with(new_worker, threads.slices(len(order), least=most, most=most))
        return out

    def on_blocks(self, blocks: Blocks[Block], engine: Engine, *, merge: bool) -> Floats:
        """The `Estimates` from all blocks. Each shard pools the sums of a share of the rules."""
        threads, inflation = engine.threads, self.actions.inflation
        shards = engine.shard_count(len(self.rules.order) * 8 * math.prod(SUMS))

        def pool(parts: list[Ints]) -> Floats:
            out = np.empty((len(Estimates._fields), len(parts[0])))
            estimate_all(np.sum(parts, axis=0), inflation, Estimates(*out))
            return out

        def split(block: Block) -> list[Ints]:
            return np.array_split(self._sum_block(block, threads, merge), shards)

        return np.hstack(blocks.shuffle(shards, split).map(pool).collect())

    def _sum_block(self, block: Block, threads: Threads, merge: bool) -> Ints:
        members, order = self.attributes.members, self.rules.order
        totals, lock = _no_sums(len(order)), Lock()

        def add_tile(run: slice) -> None:
            rows = Rows.of(block.take(run), members)
            tile = self.tile(rows.merged(members) if merge else rows)
            add = self.summer(tile, np.empty((len(Estimates._fields), 0)))
            for part in Threads(1).slices(len(order), least=1, most=_RULES_PER_CALL):
                progress.stop_if_cancelled()
                add(order[part], sums := _no_sums(part.stop - part.start))
                with lock:
                    totals[part] += sums

        # Merged rows are few, and the more so the more of them are merged at once.
        most = _ROWS_PER_TILE * (16 if merge else 1)
        threads.map(add_tile, threads.slices(block.row_count, least=_ROWS_PER_TILE // 2, most=most))
        return totals


def _no_sums(rules: int) -> Ints:
    return memory.full((rules, *SUMS), 0, np.int64)
