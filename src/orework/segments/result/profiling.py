"""Finds the segment of each row that a profile sums up, in the customer table or a related one."""

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

import polars as pl

from orework import checks
from orework.engine.run import Run
from orework.errors import InputError, ParameterError
from orework.io.read import Column, Role, Source
from orework.segments.dataset.customers import read_encoded
from orework.segments.dataset.ids import ID, SEGMENT
from orework.segments.params import ProfileParams
from orework.segments.result.predictions import Origin
from orework.segments.result.profiles import KEY, Profile, Subject, attach, summarise
from orework.tables.steps import Tables


class Profiler(NamedTuple):
    """What a profile needs of the segments.

    Attributes:
        origin: Their centres, and the column of the ids in the input.
        members: The `id` and `segment` of each customer.
        customers: The customer table, which a saved model lacks.
        own_id: What that table calls its id.
    """

    origin: Origin
    members: Tables
    customers: Source | None
    own_id: str | None

    def of_customers(self, params: ProfileParams, run: Run) -> Profile:
        """A profile of the customer table, which is read again."""
        partition, subject = (
            self.origin.partition,
            _subject(self._reopened(run), params, self.own_id),
        )
        tables = self._assigned(subject.columns, run)
        profile = summarise(tables, subject, partition.k, params.prefix, run)
        if not profile.table["rows"].equals(pl.Series(partition.sizes[partition.order])):
            raise InputError(
                "The customer table has changed since it was segmented.\nSegment it again."
            )
        return profile

    def of_related(self, source: Source, params: ProfileParams) -> Profile:
        """A profile of a table whose rows name a customer."""
        run, key = source.run, params.key or self.origin.id
        if key is None:
            raise ParameterError("The customers have no id.\nName the column to match with key=.")
        if is_shared := key != self.origin.id:
            # Its own run, as the customers' rows are not among those that the profile reads.
            members = self._assigned({KEY: Column(key, Role.ID)}, Run(run.engine))
        else:
            members = self.members.map(
                lambda table: table["id", "segment"].rename({"id": KEY, "segment": SEGMENT})
            )
        on = source.resolve(params.on or key)
        subject = _subject(source, params, on)
        related = source.read({KEY: Column(on, Role.ID), **subject.columns})
        tables = attach(related, members, run.engine, is_key_shared=is_shared)
        return summarise(tables, subject, self.origin.partition.k, params.prefix, run)

    def _reopened(self, run: Run) -> Source:
        if self.customers is None:
            raise ParameterError(
                "A saved model does not hold the customer table.\nPass it as a related table."
            )
        return replace(self.customers, run=run)

    def _assigned(self, columns: Mapping[str, Column], run: Run) -> Tables:
        """Columns of the customer table, read again, with `SEGMENT`.

        Rows find their segment by their values, so the source need not keep its order.
        """
        partition, threads = self.origin.partition, run.engine.threads

        def assign(table: pl.DataFrame) -> pl.DataFrame:
            return table.select(*columns, partition.label(table, threads).alias(SEGMENT))

        key = {ID: Column(self.own_id, Role.ID)} if self.own_id else {}  # A blank drops a row.
        return read_encoded(self._reopened(run), partition.encoding, {**columns, **key}).map(assign)


def _subject(source: Source, params: ProfileParams, key: str | None) -> Subject:
    names, categories = checks.as_list(params.columns), checks.as_list(params.categories)
    return Subject.of(source, names, categories, key)
