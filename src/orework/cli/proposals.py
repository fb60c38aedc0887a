"""Proposes a full command line from an input's header, for a command that was given no columns."""

import shlex
from collections.abc import Mapping, Sequence
from typing import Any

from orework.errors import InputError, OreworkError, ParameterError

_LINES = ("customer", "basket", "item", "label", "time", "quantity", "price", "amount")
_BASKETS = [("basket", "item"), ("customer", "time", "item")]
# For each command, the sets of roles of which it needs one, and all that it has a use for.
_ROLES: dict[str, tuple[Sequence[Sequence[str]], Sequence[str]]] = {
    "analyze": ([*_BASKETS, ("customer", "item"), ("customer", "time")], (*_LINES, "by")),
    "itemsets": (_BASKETS, _LINES),
    "rules": (_BASKETS, _LINES),
    "communities": (_BASKETS, _LINES),
    "segments": ([("customer", "time")], _LINES),
    "recommend": (
        [("customer", "item")],
        ("customer", "item", "label", "time", "quantity", "rating"),
    ),
    "actions": ([("target", "flexible")], ("target", "undesired", "desired", "stable", "flexible")),
}
# These cannot run without columns, and say so before they open the input.
_NEED_COLUMNS = ("analyze", "actions")


def proposal(
    command: str, words: Sequence[str], reading: Mapping[str, Any], data: str, error: OreworkError
) -> str:
    """A sentence with the command line to try after this error, or nothing if there is none.

    Args:
        command: The command's name.
        words: What the user typed after it, which names no column.
        reading: The options for reading the input.
        data: The input.
        error: Why the command has failed.
    """
    causes = (InputError, ParameterError) if command in _NEED_COLUMNS else InputError
    if command not in _ROLES or not isinstance(error, causes) or data == "-":
        return ""
    needed, useful = _ROLES[command]
    roles = _roles_in(data, reading, of_decisions=command == "actions")
    if not any(roles.keys() >= set(each) for each in needed):
        return ""
    flags = {"customer": "user"} if command == "recommend" else {}
    named = [
        f"--{flags.get(role, role)} {shlex.quote(roles[role])}" for role in useful if role in roles
    ]
    has_output = command != "analyze" or any(word.startswith(("-o", "--output")) for word in words)
    line = " ".join(
        ["orework", command, shlex.join(words), *named, *["-o review"] * (not has_output)]
    )
    return f"From the header, this looks right. Check it, and run it:\n\n    {line}"


def _roles_in(data: str, reading: Mapping[str, Any], *, of_decisions: bool) -> dict[str, str]:
    from orework.engine.run import Run
    from orework.io.read import open_source
    from orework.io.sniff.roles import propose_decisions, propose_roles

    try:
        source = open_source(data, Run.start(data, "local", None), reading)
        if of_decisions:
            return propose_decisions(source.head(source.columns))
    except OreworkError:  # The input cannot be read, which the command's own error says.
        return {}
    return propose_roles(source.columns)
