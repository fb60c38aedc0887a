"""Shrinks each batch of a large input as it is read, so that its text is never all held.

A cell of text takes 16 bytes or more. Ids become codes, numbers and dates are parsed if their batch
leaves no doubt, and other text with few values becomes codes for those.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial
from itertools import chain, islice

import polars as pl

from orework import memory
from orework.io.columns import Role, cells_of
from orework.io.parts import LostTextError, Part, PartStats, join
from orework.io.read.conversion import Conversion, Evidence, Settled
from orework.kernels.arrays import writable
from orework.tables.encoders import HashEncoder, RunEncoder
from orework.tables.ids import look_up, with_nulls
from orework.tables.levels import encode_texts
from orework.tables.views import detached

# With fewer cells than this for each value, text stays as it is.
_REPEATS = 8


class Batches:
    """The clean batches of an input that one machine reads. A lone batch is left as it is.

    Attributes:
        parts: The batches, up to the first that has a fault.
        reports: For each, its statistics and what `Conversion.check` found in it.
        dictionaries: For each column of ids that now holds codes, the id of each code.
    """

    def __init__(self, parts: Iterator[Part], conversion: Conversion, *, may_infer: bool) -> None:
        """Without `may_infer`, a column of no known role keeps its text."""
        self.parts: list[Part] = []
        self.reports: list[tuple[PartStats, dict[str, Evidence]]] = []
        self.dictionaries: dict[str, pl.Series] = {}
        self._conversion, self._may_infer = conversion, may_infer
        self._encoders: dict[tuple[str, ...], HashEncoder | RunEncoder] = {}
        self._parsed: set[tuple[str, Role]] = set()
        self._levels: dict[str, dict[int, pl.Series]] = defaultdict(dict)
        first = list(islice(parts, 2))
        if is_large := len(first) > 1 and not first[0].fault:
            self._choose_encoders(first[0].table)
        for part in chain((first.pop(0) for _ in range(len(first))), parts):
            evidence = conversion.check(part)
            self.reports.append((part.stats(), evidence))
            if part.fault:
                return
            self.parts.append(self._shrunk(part, evidence) if is_large else part)
        while self._encoders:
            self._finish(*self._encoders.popitem())
        if is_large:
            memory.release()

    def converted(self, settled: Settled) -> Part:
        """All batches as one part, in the types that were settled on."""
        if any(settled.roles.get(key) is not role for key, role in self._parsed):
            raise LostTextError
        for place, part in enumerate(self.parts):
            converters = dict(settled.converters)
            for key, levels in self._levels.items():
                convert = converters.get(key, _as_categories)
                if (values := levels.get(place)) is not None:
                    convert = partial(pl.Series.gather, convert(values))
                converters[key] = convert
            self.parts[place] = self._conversion.convert(part, converters)
        # Times may be whole numbers in one batch, and have fractions in the next.
        return join(self.parts, "vertical_relaxed")

    def _choose_encoders(self, table: pl.DataFrame) -> None:
        sharing, threads = defaultdict(list), self._conversion.threads
        for key, column in self._conversion.columns.items():
            if column.dictionary:
                sharing[column.dictionary].append(key)
        for keys in sharing.values():
            if all(table.schema[key] == pl.String for key in keys):
                has_runs = len(keys) == 1 and RunEncoder.suits(table[keys[0]].drop_nulls(), threads)
                self._encoders[tuple(keys)] = (RunEncoder if has_runs else HashEncoder)(threads)

    def _shrunk(self, part: Part, evidence: Mapping[str, Evidence]) -> Part:
        table, ids = part.table, set(chain(*self._encoders))
        texts = [key for key, dtype in table.schema.items() if dtype == pl.String]
        shrink = partial(self._shrunk_column, table, evidence)
        shrunk = self._conversion.threads.map(shrink, [key for key in texts if key not in ids])
        for keys, encoder in self._encoders.items():
            cells = pl.concat([table[key] for key in keys], rechunk=False)
            codes = with_nulls(encoder.encode(cells.drop_nulls()), cells)
            shrunk += [
                codes.slice(at * len(table), len(table)).alias(key) for at, key in enumerate(keys)
            ]
        # Polars would copy the whole table to line up columns that are cut in different places.
        return replace(part, table=table.with_columns(shrunk).rechunk())

    def _shrunk_column(
        self, table: pl.DataFrame, evidence: Mapping[str, Evidence], key: str
    ) -> pl.Series:
        cells, column = cells_of(table, key), self._conversion.columns[key]
        if column.role is Role.ANY and not self._may_infer:
            return cells.alias(key)
        may_encode = column.may_be_encoded or (key in evidence and column.role is not Role.ID)
        if certain := self._conversion.certain(key, evidence.get(key)):
            self._parsed.add((key, certain[0]))
            cells = certain[1](cells)
        elif may_encode and (levels := encode_texts(cells, len(cells) // _REPEATS)):
            self._levels[key][len(self.parts)] = detached(levels.values).replace("", None)
            cells = pl.Series(levels.codes)
        else:
            cells = detached(cells)
        return cells.alias(key)

    def _finish(self, keys: tuple[str, ...], encoder: HashEncoder | RunEncoder) -> None:
        ids, merged = encoder.finish()
        # Whether a word such as `NA` means no id is settled on the text.
        has_words = any(evidence.get(key) for _, evidence in self.reports for key in keys)

        def final(codes: pl.Series) -> pl.Series:
            if merged is not None:
                known = writable(codes.drop_nulls().to_numpy())
                codes = with_nulls(look_up(known, merged, self._conversion.threads), codes)
            return ids.gather(codes) if has_words else codes

        for place, part in enumerate(self.parts):
            columns = (final(part.table[key]).alias(key) for key in keys)
            self.parts[place] = replace(part, table=part.table.with_columns(columns))
        self.dictionaries |= {} if has_words else dict.fromkeys(keys, ids)


def _as_categories(texts: pl.Series) -> pl.Series:
    return texts.cast(pl.Categorical)
