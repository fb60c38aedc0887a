"""A recipe, read and checked before any source is opened."""

import os
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, TypeAlias

from orework.errors import InputError, ParameterError
from orework.io.columns import listed
from orework.io.databases.address import sqlite_path
from orework.io.params import DATABASE_OPTIONS, Reading
from orework.io.read import Data
from orework.params import options_of
from orework.recipes.rollups import RollUp, parse_roll_ups
from orework.recipes.sections import Section
from orework.segments.params import ColumnParams, FitParams

RecipeChoice: TypeAlias = str | os.PathLike[str] | Mapping[str, object]

SOURCE_OPTIONS = (*Reading.__annotations__, *DATABASE_OPTIONS)
OUTPUTS = ("members", "graph", "segments", "centers", "customers", "dump", "files", "model")

SETTINGS = [name for name in options_of(ColumnParams) | options_of(FitParams) if name != "id"]
ORDER_OPTIONS = ("time", "basket", "item", "label", "quantity", "price", "amount", "as_of")


class Input(NamedTuple):
    """A source of the recipe, and the options with which it is read."""

    section: Section
    data: Data
    options: Mapping[str, Any]

    @contextmanager
    def in_messages(self) -> Iterator[None]:
        """Say which source an error is about, and so where the options that it names belong."""
        try:
            yield
        except (InputError, ParameterError) as error:
            raise type(error)(f"{error}\nThe source is in {self.section.place}.") from None


class Selection(NamedTuple):
    """What is taken from a source for each key: columns, roll-ups or purchases, or else all.

    Attributes:
        section: Its place in the recipe.
        source: The source's name.
        key: The source's column of keys.
        columns: The source's columns, each with its new name or None.
        roll_ups: The roll-ups.
        orders: If its rows are order lines, their roles and any `as_of`.
    """

    section: Section
    source: str
    key: str
    columns: Sequence[tuple[str, str | None]]
    roll_ups: Sequence[RollUp]
    orders: Mapping[str, Any]


class Join(NamedTuple):
    """Adds to each customer what another source has for the value in the column `key`."""

    key: str
    other: Selection
    is_look_up: bool


class ProfileStep(NamedTuple):
    """A call of `Segments.profile`, on a source or on the customers."""

    source: str | None
    options: Mapping[str, Any]


@dataclass(frozen=True)
class Recipe:
    """The steps from sources to outputs.

    Attributes:
        file: The recipe's own path, if it has one.
        sources: The sources that some step uses.
        customers: The source of the customers, whose key is their id.
        joins: The joins, in order.
        codes: The columns that are keys or categories.
        settings: Options for `find_segments`.
        profiles: The profiles.
        outputs: The path for each of `OUTPUTS` that is wanted.
    """

    file: str | None
    sources: Mapping[str, Input]
    customers: Selection
    joins: Sequence[Join]
    codes: Collection[str]
    settings: Mapping[str, Any]
    profiles: Sequence[ProfileStep]
    outputs: Mapping[str, str]

    @classmethod
    def of(cls, recipe: RecipeChoice, data: "Data | None" = None, **options: Any) -> "Recipe":
        """Read a recipe. `data` and `options` take the place of its own, as in `run_recipe`."""
        top = Section(recipe) if isinstance(recipe, Mapping) else Section.load(recipe)
        top.allow(["sources", "customers", "join", "segments", "profile", "output"])
        given = {name: value for name, value in options.items() if value is not None}
        reading = {name: given.pop(name) for name in SOURCE_OPTIONS if name in given}
        head = top.table("customers").allow(["source", "id", "columns", "roll_up", "orders"])
        if of_lines := {name: given.pop(name) for name in ORDER_OPTIONS if name in given}:
            head = replace(
                head, values={**head.values, "orders": {**head.table("orders").values, **of_lines}}
            )
        id_name = given.pop("id", None) or head.text("id")
        settings = _settings(top.table("segments")) | dict(Section(given).allow(SETTINGS).values)

        sources, profiles = top.table("sources"), top.tables("profile")
        codes = [
            *Section(settings, top.file, "segments").names("categories"),
            *(name for each in profiles for name in each.names("categories") + each.names("key")),
            *(name for each in top.tables("join") for name in each.names("key")),
        ]
        customers = _selection(head, id_name, sources, codes)
        joins = [_join(each, id_name, sources, codes) for each in top.tables("join")]
        steps = [_profile(each, sources) for each in profiles]
        used = [*(join.other.source for join in joins), *(step.source for step in steps)]
        inputs = {customers.source: _input(sources.table(customers.source), data, reading)}
        inputs |= {
            name: _input(sources.table(name)) for name in used if name and name not in inputs
        }
        output = top.table("output").allow(OUTPUTS)
        outputs = {name: output.location(name) for name in output.values}
        file = None if top.file is None else str(top.file)
        return cls(file, inputs, customers, joins, codes, settings, steps, outputs)

    @property
    def paths(self) -> list[str]:
        """The files, folders and patterns that it reads, which no output may change."""
        places = [
            self.file,
            *map(self.settings.get, ("init", "like")),
            *(s.data for s in self.sources.values()),
        ]
        texts = (os.fspath(each) for each in places if isinstance(each, str | os.PathLike))
        return [sqlite_path(text) or text for text in texts if text not in ("auto", "canopy")]


def _input(section: Section, data: "Data | None" = None, more: Mapping[str, Any] = {}) -> Input:
    options = dict(section.allow(["data", *SOURCE_OPTIONS]).values)
    own = options.pop("data", None)
    if data is not None:
        options = {name: options[name] for name in options if name not in DATABASE_OPTIONS}
    else:
        data = section.location("data") if isinstance(own, str | None) else own
    return Input(section, data, options | dict(more))


def _source_name(section: Section, sources: Section) -> str:
    if (name := section.text("source")) not in sources.values:
        known = listed(list(sources.values)) or "none"
        raise section.mistake(f"there is no source {name!r}.\nThose under [sources]: {known}.")
    return name


def _selection(section: Section, key: str, sources: Section, codes: Collection[str]) -> Selection:
    if len(ways := [x for x in ("columns", "roll_up", "orders") if x in section.values]) > 1:
        raise section.mistake(f"it has both {ways[0]!r} and {ways[1]!r}.\nLeave out one of them.")
    columns: list[tuple[str, str | None]]
    if isinstance(section.values.get("columns"), dict):
        renamed = section.table("columns")
        columns = [(renamed.text(new), new.strip()) for new in renamed.values]
    else:
        columns = [(name, None) for name in section.names("columns")]
    roll_ups = parse_roll_ups(section.table("roll_up"), codes)
    return Selection(
        section, _source_name(section, sources), key, columns, roll_ups, _orders(section)
    )


def _orders(parent: Section) -> dict[str, Any]:
    section = parent.table("orders").allow(ORDER_OPTIONS)
    if "orders" not in parent.values:
        return {}
    named = {
        role: section.text(role)
        for role in ["time", *section.values]
        if role not in ("as_of", "basket")
    }
    return {
        **named,
        "basket": section.names("basket") or None,
        "as_of": section.values.get("as_of"),
    }


def _join(section: Section, id_name: str, sources: Section, codes: Collection[str]) -> Join:
    section.allow(["source", "on", "key", "columns", "roll_up", "orders", "look_up"])
    on, key = section.get("on", str), section.get("key", str)
    other = _selection(section, on or key or id_name, sources, codes)
    return Join(key or id_name, other, section.get("look_up", bool, False))


def _profile(section: Section, sources: Section) -> ProfileStep:
    section.allow(["source", "columns", "on", "key", "categories", "prefix"])
    options = {name: section.get(name, str) for name in ("on", "key", "prefix")}
    options |= {name: section.names(name) for name in ("columns", "categories")}
    source = _source_name(section, sources) if "source" in section.values else None
    return ProfileStep(source, {name: value for name, value in options.items() if value})


def _settings(section: Section) -> dict[str, Any]:
    settings = dict(section.allow(SETTINGS).values)
    settings |= {key: section.names(key) for key in ("columns", "log") if key in settings}
    if isinstance(init := settings.get("init"), str) and "." in init:
        settings["init"] = section.location("init")
    if isinstance(settings.get("like"), str):
        settings["like"] = section.location("like")
    return settings
