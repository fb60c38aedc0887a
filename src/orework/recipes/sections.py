"""Takes checked values from the tables of a recipe, and names the place of any mistake."""

import os
import re
import tomllib
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from orework.checks import closest
from orework.errors import InputError, ParameterError
from orework.io.databases.address import sqlite_path
from orework.io.filesystems.locations import scheme_of
from orework.redaction import without_secrets

_KINDS = {str: "text", bool: "true or false", list: "a list", dict: "a table"}
_VARIABLE = re.compile(r"\$\{(\w+)\}")


@dataclass(frozen=True)
class Section:
    """A table of a recipe.

    Attributes:
        values: Its keys and values.
        file: The recipe's file, if it has one.
        title: Its dotted name. That of the whole recipe is empty.
    """

    values: Mapping[str, Any]
    file: Path | None = None
    title: str = ""

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "Section":
        if not isinstance(path, str | os.PathLike):
            raise ParameterError(f"A recipe is a path or a dict, but got a {type(path).__name__}.")
        file = _expanded(path)
        try:
            return cls(tomllib.loads(file.read_text("utf-8-sig")), file)
        except OSError as error:
            name = without_secrets(os.fspath(path))
            raise InputError(f"{name} cannot be read: {error.strerror}.") from None
        except (ValueError, RecursionError) as error:
            raise InputError(f"{file} is not a recipe in TOML: {error}.") from None

    @property
    def place(self) -> str:
        """What messages call it."""
        return str(self.file or "The recipe") + (f", [{self.title}]" if self.title else "")

    def mistake(self, message: str) -> ParameterError:
        return ParameterError(without_secrets(f"{self.place}: {message}"))

    def allow(self, keys: Collection[str]) -> "Section":
        """Refuse all other keys, since a misspelt one would be passed over in silence."""
        for key in (key for key in self.values if key not in keys):
            nearest = ", ".join(map(repr, closest(str(key), keys, 3)))
            raise self.mistake(f"there is no key {key!r}.\nThe closest: {nearest}.")
        return self

    def get(self, key: str, kind: type, default: Any = None) -> Any:
        value = self.values.get(key, default)
        if value is not None and not isinstance(value, kind):
            raise self.mistake(f"{key!r} is {_KINDS[kind]}, but got {value!r}.")
        return value

    def text(self, key: str) -> str:
        """A value that must be there."""
        if not (value := self.get(key, str)):
            raise self.mistake(f"{key!r} is missing.")
        return str(value)

    def names(self, key: str) -> list[str]:
        """One name, or a list of them."""
        is_one = isinstance(self.values.get(key), str)
        names = [self.values[key]] if is_one else self.get(key, list, [])
        if not all(isinstance(name, str) for name in names):
            raise self.mistake(f"{key!r} is a list of names, but got {names!r}.")
        return names

    def table(self, key: str) -> "Section":
        return replace(self, values=self.get(key, dict, {}), title=f"{self.title}.{key}".strip("."))

    def tables(self, key: str) -> list["Section"]:
        """The tables that `[[key]]` gives."""
        found = self.values.get(key, [])
        if not isinstance(found, list) or not all(isinstance(each, dict) for each in found):
            raise self.mistake(f"each {key!r} is a table.\nBegin it with [[{key}]].")
        return [
            replace(self, values=values, title=f"{key} {number}")
            for number, values in enumerate(found, 1)
        ]

    def location(self, key: str) -> str:
        """A path or URL, with each `${NAME}` filled in. A path starts from the recipe's folder."""

        def variable(found: re.Match[str]) -> str:
            if not os.environ.get(found[1]):
                raise self.mistake(f"the environment variable {found[1]!r} is not set.")
            return os.environ[found[1]]

        written = self.text(key)
        text = _VARIABLE.sub(variable, written)
        if "\0" in text:
            raise self.mistake(f"{key!r} is a path, but holds a null character.")
        if self.file is None or text == "-" or _VARIABLE.match(written):
            return text
        if scheme_of(text) == "file" and "://" not in text:
            return str(self.file.parent / _expanded(text))
        path = sqlite_path(text)
        return f"sqlite:///{self.file.parent / _expanded(path)}" if path else text


def _expanded(path: str | os.PathLike[str]) -> Path:
    """A name such as `~notes.csv` stays as it is, where `Path.expanduser` would raise."""
    return Path(os.path.expanduser(path))  # noqa: PTH111
