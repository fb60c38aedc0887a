"""Messages name options the Python way (`min_support=0.05`). This respells them as flags."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial

import typer

_QUOTED = r"""(?:'(?:[^'\\\n]|\\.)*'|"(?:[^"\\\n]|\\.)*")"""
_NOT_IN_A_PATH = r"(?![\w/\\=-]|\.\w)"
_MENTION = re.compile(
    rf"""
    (?<!\w){_QUOTED}                     # The user's own text, matched only to be passed over.
    | (?<![\w/\\.=-])(?P<name>[a-z][a-z_]*)
      (?P<equals>=(?P<value>{_QUOTED} | \[(?:{_QUOTED}|[^]\n])*\] | \.\.\. | [\w.+-]*\w)?)?
      {_NOT_IN_A_PATH}
    | (?P<write>\.write\(path\))
    """,
    re.VERBOSE,
)

_flags: ContextVar[Mapping[str, str]] = ContextVar("flags")


@contextmanager
def for_command(context: typer.Context) -> Iterator[None]:
    """Inside the block, `respell` knows the options and arguments of this command."""
    token = _flags.set(
        {
            parameter.name: parameter.metavar or parameter.name.upper()
            if parameter.param_type_name == "argument"
            else max(parameter.opts, key=len)
            for parameter in context.command.params
            if parameter.name
        }
    )
    try:
        yield
    finally:
        _flags.reset(token)


def respell(message: str, flags: Mapping[str, str] | None = None) -> str:
    """`message` with these flags, or the running command's. Quoted values and paths are kept."""
    return _MENTION.sub(partial(_respell_mention, flags or _flags.get({})), message)


def _respell_mention(flags: Mapping[str, str], found: re.Match[str]) -> str:
    if found["write"]:
        return "-o FILE"
    flag = flags.get(found["name"])
    if flag is None or not (found["equals"] or _is_meant_as_option(found)):
        return found[0]
    value = found["value"]
    if value in (None, "True", "..."):
        return flag
    if value == "False":
        return flag.replace("--", "--no-", 1)
    if value.startswith("["):
        value = '"' + ",".join(item[1:-1] for item in re.findall(_QUOTED, value)) + '"'
    return f"{flag} {value}"


def _is_meant_as_option(found: re.Match[str]) -> bool:
    """Whether a bare name is not plain English, as `item` and `top` mostly are."""
    opens_a_check = found.start() == 0 and found.string.startswith(" is ", found.end())
    return "_" in found["name"] or opens_a_check
