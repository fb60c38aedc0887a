"""Turns a function into a subcommand, with flags from declared options and short error messages."""

import inspect
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import is_dataclass
from typing import Any

import typer

from orework.cli import spelling, terminal
from orework.cli.flags import Flags, flags_of, only_word, repeatable, takes_one_word
from orework.cli.proposals import proposal
from orework.errors import OreworkError
from orework.io.params import ReadParams

TYPED = "orework.typed"  # In the context's `meta`, the words that follow `orework`.

_KEYWORD = inspect.Parameter.KEYWORD_ONLY
_CONTEXT = inspect.Parameter("context", _KEYWORD, annotation=typer.Context)


def register(app: typer.Typer, name: str, function: Callable[..., None]) -> None:
    """Add a subcommand to `app`. The function's docstring is its help, and ends with `Example:`.

    A parameter of `function` stands for several flags if its type is a dataclass, whose fields are
    parameters in turn, or `Annotated[Given, Flags(...)]`.
    """

    def command(context: typer.Context, **values: Any) -> None:
        with spelling.for_command(context), _short_messages(context, values):
            _call(function, values)

    command.__signature__ = inspect.Signature([_CONTEXT, *_parameters(function)])  # type: ignore[attr-defined]
    about, _, example = (inspect.getdoc(function) or "").partition("Example:")
    app.command(name, help=about, epilog=f"Example:\n\n{' '.join(example.split())}")(command)


def _parameters(function: Callable[..., Any]) -> Iterator[inspect.Parameter]:
    for parameter in inspect.signature(function).parameters.values():
        if flags := flags_of(parameter):
            yield from flags.parameters()
        elif is_dataclass(parameter.annotation):
            yield from _parameters(parameter.annotation)  # type: ignore[arg-type]
        elif takes_one_word(parameter):
            yield repeatable(parameter)
        else:
            yield parameter.replace(kind=_KEYWORD)


def _call(function: Callable[..., Any], values: Mapping[str, Any]) -> Any:
    def argument(parameter: inspect.Parameter) -> Any:
        if flags := flags_of(parameter):
            return flags.given(values)
        if is_dataclass(parameter.annotation):
            return _call(parameter.annotation, values)  # type: ignore[arg-type]
        if takes_one_word(parameter):
            words = values[parameter.name]
            return only_word(parameter.name, words) if words else parameter.default
        return values[parameter.name]

    parameters = inspect.signature(function).parameters
    return function(**{name: argument(each) for name, each in parameters.items()})


@contextmanager
def _short_messages(context: typer.Context, values: Mapping[str, Any]) -> Iterator[None]:
    debug = values.get("debug", False)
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
                lines = [spelling.respell(str(error)), _proposal(context, values, error)]
                terminal.fail("\n".join(filter(None, lines)))
                raise typer.Exit(2) from error
            hint = "" if debug else "\nTo see where it happened, pass --debug."
            terminal.fail(f"{type(error).__name__}: {error}{hint}")
            raise typer.Exit(1) from error


def _proposal(context: typer.Context, values: Mapping[str, Any], error: OreworkError) -> str:
    """A full command line, if the user named an input and none of its columns."""
    columns = [each.name for each in context.command.params if each.metavar == "COLUMN"]
    if not values.get("data") or any(values[str(name)] for name in columns):
        return ""
    try:
        reading = Flags(ReadParams).given(values)
    except OreworkError:  # It is the very error that is being reported.
        return ""
    name, *words = context.meta[TYPED]
    return proposal(name, words, reading, values["data"], error)
