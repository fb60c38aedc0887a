"""Takes in the data of a fit, and accounts for it."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from orework.engine.run import Run
from orework.errors import InputError
from orework.io.read import Data, open_source
from orework.orders.catalogue import Catalogue
from orework.recommender.coding import Dataset, code_ratings
from orework.recommender.methods import Method, check_min_rating
from orework.recommender.reading import (
    Columns,
    Labels,
    read_labels,
    read_lines,
)
from orework.recommender.training import Census
from orework.summary import Summary
from orework.tables.ids import UNKNOWN


def read_dataset(
    data: Data,
    given: Columns,
    min_rating: float | None,
    labels: "Labels | None",
    run: Run,
    reading: Mapping[str, Any],
) -> tuple[Columns, Dataset]:
    """The columns that were used, and the coded ratings with their items' labels."""
    source = open_source(data, run, reading)
    columns = given.in_source(source)
    min_rating = check_min_rating(min_rating, columns)
    if labels is None:
        return columns, code_ratings(read_lines(source, columns), run, min_rating)
    names = read_labels(labels, columns, run, reading)
    dataset = code_ratings(read_lines(source, replace(columns, label=None)), run, min_rating)
    vocabulary = dataset.catalogue.vocabulary
    if (vocabulary.encode(names["item"]) == UNKNOWN).all():
        raise InputError(
            f"labels= has none of the items, such as {vocabulary.ids[0]!r}.\n"
            "Put their ids in its first column, or in one named as in the data."
        )
    catalogue = Catalogue.labelled(vocabulary, names.with_columns(lines=1))
    return columns, replace(dataset, catalogue=catalogue)


def record_census(
    census: Census, method: Method, min_rating: float | None, summary: Summary
) -> None:
    """Say in the summary what is about to be fitted. There must be a like to fit."""
    if not (likes := int(census.popularity.sum())):
        raise InputError(f"No rating reaches min_rating={min_rating:g}.\nLower it.")
    summary.leave_out({"repeated pairs": summary.rows_kept - census.pairs})
    summary.counts |= {"users": census.users, "items": len(census.popularity), "likes": likes}
    summary.settings |= method.settings
    if min_rating is not None:
        summary.counts["seen but not liked"] = census.pairs - likes
        summary.settings["min_rating"] = min_rating
