"""Completes a public function from the declarations of its options."""

import inspect
import re
from collections.abc import Callable
from functools import wraps
from textwrap import fill
from typing import Any, TypeVar, cast

from orework import memory
from orework.checks import closest
from orework.errors import ParameterError
from orework.io.params import ReadParams
from orework.params import EngineParams, Params, options_of

Function = TypeVar("Function", bound=Callable[..., Any])

_ARGS = re.compile(r"^Args:\n(?: {4}.*\n)*", re.MULTILINE)


def public(*groups: type[Params]) -> Callable[[Function], Function]:
    """Document the function's options from these groups, and refuse those that it does not have.

    The call is also stopped with a `LimitError` before it passes a cap on memory.

    `engine`, `threads` and `**reading` need no group. The docstring's `Args` section describes
    only what is no option, such as `data`.
    """

    def complete(function: Function) -> Function:
        parameters = inspect.signature(function).parameters
        known = {*parameters, *(options_of(ReadParams) if "reading" in parameters else ())}
        known -= {"self", "reading"}

        @wraps(function)
        def checked(*arguments: Any, **options: Any) -> Any:
            for name in options.keys() - known:
                nearest = ", ".join(closest(name, sorted(known), 3))
                raise ParameterError(f"There is no option {name}.\nThe closest: {nearest}.")
            with memory.guarded():
                return function(*arguments, **options)

        checked.__doc__ = _with_options(function, [EngineParams, *groups])
        checked.groups = groups  # type: ignore[attr-defined]
        return cast(Function, checked)

    return complete


def _with_options(function: Callable[..., Any], groups: list[type[Params]]) -> str:
    helps = {name: each.help for group in groups for name, each in options_of(group).items()}
    helps["reading"] = "How to read a file or a database, and `where=` to keep only some rows."
    lines = "".join(
        fill(f"{'**' * (name == 'reading')}{name}: {helps[name]}", 96, **_INDENTS) + "\n"
        for name in inspect.signature(function).parameters
        if name in helps
    )
    text = f"{inspect.getdoc(function)}\n"
    if not _ARGS.search(text):
        about, mark, examples = text.partition("\nExamples:")
        text = f"{about}\nArgs:\n{mark}{examples}"
    return _ARGS.sub(lambda found: found[0] + lines, text, count=1)


_INDENTS: dict[str, Any] = {"initial_indent": " " * 4, "subsequent_indent": " " * 8}
