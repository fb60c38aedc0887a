"""Queries on MongoDB, through PyMongo."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import pairwise
from typing import TYPE_CHECKING, Any

import polars as pl

from orework.checks import closest
from orework.errors import InputError, ParameterError
from orework.io.columns import listed, shown
from orework.io.databases import values
from orework.io.databases.address import Address
from orework.io.databases.database import CONNECT_SECONDS, Database, Split, needing_extra

if TYPE_CHECKING:
    from pymongo.collection import Collection

Stages = Sequence[Mapping[str, Any]]

# Larger batches outlive the young generations of the garbage collector, and are slower.
_BATCH_DOCUMENTS = 1_000
# The client keeps trying for this long even when the port refuses it.
_FIND_SERVER_SECONDS = 3


@dataclass(frozen=True, repr=False)
class MongoQuery(Database):
    """A collection, and the aggregation stages that its documents pass through."""

    collection: str
    stages: Stages

    @classmethod
    def of(
        cls, address: Address, collection: object, query: object, split: Split | None
    ) -> "MongoQuery":
        if not address.scheme.startswith("mongodb") or not re.match(r"[^?]*/\w", address.location):
            raise ParameterError(
                f"{address.name} names no MongoDB database.\nWrite it as mongodb://host/database."
            )
        if not isinstance(collection, str) or not collection:
            raise ParameterError(f"{address.name} is a database.\nPass collection=.")
        return cls(address, split, collection, _stages(query))

    @property
    def name(self) -> str:
        return f"The collection {shown(self.collection)} in {self.address.name}"

    def _ranges(self, split: Split) -> Sequence[Stages]:
        """For each range, the stages that keep its documents and order them."""
        path = f"${split.key}"
        with self._connect() as collection:
            cutting = {"$bucketAuto": {"groupBy": path, "buckets": split.parts}}
            buckets = collection.aggregate([*self.stages, cutting], allowDiskUse=True)
            bounds = [bucket["_id"] for bucket in buckets]
        if bounds and bounds[-1]["max"] is None:
            raise InputError(f"{self.name} has no field {shown(split.key)}.\nCheck split_by=.")
        # A filter compares only values of one type. An expression orders all of them, and nulls
        # and missing fields too, so no document falls between two ranges.
        boundaries = [{"$literal": each["min"]} for each in bounds[1:]]
        ranges: list[Stages] = []
        for lower, upper in pairwise([None, *boundaries, None]):
            tests = [{"$gte": [path, lower]}] if lower else []
            tests += [{"$lt": [path, upper]}] if upper else []
            ranges.append([{"$match": {"$expr": {"$and": tests}}}, {"$sort": {split.key: 1}}])
        return ranges

    def _batches(self, key_range: Stages | None) -> Iterator[pl.DataFrame]:
        with self._connect() as collection:
            from bson import decode_all

            pipeline = [*self.stages, *(key_range or [])]
            encoded = collection.aggregate_raw_batches(
                pipeline, allowDiskUse=True, batchSize=_BATCH_DOCUMENTS
            )
            yield pl.DataFrame()
            seen: dict[str, None] = {}
            for raw in filter(None, encoded):
                batch = values.from_documents(decode_all(raw, collection.codec_options))
                seen |= dict.fromkeys(batch.columns)
                values.check_fields(seen)
                yield batch

    @contextmanager
    def _connect(self) -> Iterator["Collection[Any]"]:
        with needing_extra("mongo"):
            from pymongo import MongoClient
        from bson.errors import BSONError
        from pymongo.errors import PyMongoError

        address, is_connected = self.address, False
        url = f"{address.scheme}://{address.location}"
        try:
            with MongoClient[Any](url, **_client_options(address)) as client:
                database = client.get_default_database()
                names = database.list_collection_names(authorizedCollections=True)
                is_connected = True
                if self.collection not in names:
                    raise InputError(
                        f"{address.name} has no collection {shown(self.collection)}.\n"
                        f"The closest: {listed(closest(self.collection, names, 5)) or 'none'}."
                    )
                yield database[self.collection]
        except InputError:
            raise
        except (PyMongoError, BSONError, ValueError) as error:
            cause = re.split(r", full error:| \(configured timeouts|, Timeout:", str(error))[0]
            if is_connected:
                raise address.failure(f"{self.name} cannot be read", cause) from None
            raise address.unreachable(cause) from None


def _client_options(address: Address) -> dict[str, Any]:
    from bson.codec_options import TypeRegistry
    from bson.decimal128 import DecimalDecoder

    defaults = {
        "serverSelectionTimeoutMS": 1000 * _FIND_SERVER_SECONDS,
        "connectTimeoutMS": 1000 * CONNECT_SECONDS,
        "uuidRepresentation": "standard",
    }
    unset = {name: value for name, value in defaults.items() if name.lower() not in address.options}
    login = {"username": address.user, "password": address.password} if address.user else {}
    return unset | login | {"type_registry": TypeRegistry([DecimalDecoder()])}


def _stages(query: object) -> Stages:
    """The pipeline for a filter, a list of stages, or either as Extended JSON."""
    if isinstance(query, str):
        with needing_extra("mongo"):
            from bson import errors, json_util
        try:
            query = json_util.loads(query)
        except (ValueError, TypeError, errors.BSONError) as error:
            raise ParameterError(f"query is not JSON: {error}.") from None
    if query is None or isinstance(query, Mapping):
        return [{"$match": query}] if query else []
    if not isinstance(query, list | tuple) or not all(isinstance(each, Mapping) for each in query):
        raise ParameterError(f"query is a filter or a list of stages, but got {shown(query)}.")
    if any("$out" in stage or "$merge" in stage for stage in query):
        raise ParameterError("query= may only read.\nLeave out the stages $out and $merge.")
    return query
