"""Turns a function into a subcommand, with groups of shared options and short error messages."""

import inspect
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import is_dataclass
from typing import Any

import typer

from orework.cli import spelling, terminal
from orework.errors import OreworkError

_KEYWORD = inspect.Parameter.KEYWORD_ONLY
_CONTEXT = inspect.Parameter("context", _KEYWORD, annotation=typer.Context)


def register(app: typer.Typer, name: str, function: Callable[..., None], example: str) -> None:
    """Add a subcommand to `app`.

    A parameter of `function` whose type is a dataclass stands for all the fields of that class, so
    that options which several commands share are declared once.
    """

    def command(context: typer.Context, **values: Any) -> None:
        with spelling.for_command(context), _short_messages(debug=values.get("debug", False)):
            _call(function, values)

    command.__signature__ = inspect.Signature([_CONTEXT, *_options(function)])  # type: ignore[attr-defined]
    app.command(name, help=inspect.getdoc(function), epilog=f"Example:\n\n{example}")(command)


def _options(function: Callable[..., Any]) -> Iterator[inspect.Parameter]:
    for parameter in inspect.signature(function).parameters.values():
        if _is_group(parameter):
            yield from _options(parameter.annotation)
        else:
            yield parameter.replace(kind=_KEYWORD)


def _call(function: Callable[..., Any], values: Mapping[str, Any]) -> Any:
    arguments = {
        name: _call(parameter.annotation, values) if _is_group(parameter) else values[name]
        for name, parameter in inspect.signature(function).parameters.items()
    }
    return function(**arguments)


def _is_group(parameter: inspect.Parameter) -> bool:
    return is_dataclass(parameter.annotation)


@contextmanager
def _short_messages(*, debug: bool) -> Iterator[None]:
    with warnings.catch_warnings():
        warnings.showwarning = lambda message, *_: terminal.warn(spelling.respell(str(message)))
        try:
            yield
        except BrokenPipeError:
            raise  # The reader has all that it wants, and Typer ends without a word.
        except Exception as error:
            if debug:
                terminal.show_traceback()
            if isinstance(error, OreworkError):
                terminal.fail(spelling.respell(str(error)))
                raise typer.Exit(2) from error
            hint = "" if debug else "\nTo see where it happened, pass --debug."
            terminal.fail(f"{type(error).__name__}: {error}{hint}")
            raise typer.Exit(1) from error
