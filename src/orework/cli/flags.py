"""Makes the flags of a command from the declarations of options."""

import inspect
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Annotated, Any, TypeAlias, get_args

import typer
from typer.models import OptionInfo

from orework.cli.spelling import respell
from orework.errors import ParameterError
from orework.params import Option, Params, options_of

# The options that the user gave, as keywords of a Python call. The rest keep its defaults.
Given: TypeAlias = dict[str, Any]


class Flags:
    """Marks a parameter of a command, as in `Annotated[Given, Flags(RuleParams)]`.

    Args:
        groups: The groups whose options become flags. Of two with one name, the first counts.
        only: The only options to take, if not all.
        without: Options to leave out.
    """

    def __init__(
        self, *groups: type[Params], only: Collection[str] = (), without: Collection[str] = ()
    ) -> None:
        self._options: dict[str, Option] = {}
        for group in groups:
            for name, option in options_of(group).items():
                if option.flags is not None and name not in without and (name in only or not only):
                    self._options.setdefault(name, option)

    def parameters(self) -> Iterator[inspect.Parameter]:
        """A parameter for each flag, as Typer takes it. None stands for a flag that is left out."""
        spelled = {name: _flags(name, option) for name, option in self._options.items()}
        known = {name: max(flags, key=len).split("/")[0] for name, flags in spelled.items()}
        for name, option in self._options.items():
            word = option.kind.word
            flag = typer.Option(
                *spelled[name],
                help=respell(option.help + _default(option), known),
                metavar=option.kind.metavar,
                rich_help_panel=option.panel,
                show_default=False,
            )
            # Every value is parsed as a list, so that one which is given twice is not lost.
            parsed: Any = word if word is bool else list[word]  # type: ignore[valid-type]
            annotation = Annotated[parsed | None, flag]
            yield inspect.Parameter(
                name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation
            )

    def given(self, parsed: Mapping[str, Any]) -> Given:
        """The keywords for the flags that were given."""
        return {
            name: _value(name, option, parsed[name])
            for name, option in self._options.items()
            if parsed[name] not in (None, [])
        }


def flags_of(parameter: inspect.Parameter) -> Flags | None:
    """The flags that a parameter stands for, if it is marked so."""
    marks = getattr(parameter.annotation, "__metadata__", ())
    return next((mark for mark in marks if isinstance(mark, Flags)), None)


def takes_one_word(parameter: inspect.Parameter) -> bool:
    """Whether a parameter is a command's own optional flag for one word, such as a path."""
    kind, *marks = get_args(parameter.annotation) or [None]
    return kind == str | None and any(isinstance(mark, OptionInfo) for mark in marks)


def repeatable(parameter: inspect.Parameter) -> inspect.Parameter:
    """Such a parameter as a list, so that `only_word` can refuse a second value."""
    annotation = Annotated[list[str] | None, *parameter.annotation.__metadata__]
    return parameter.replace(kind=inspect.Parameter.KEYWORD_ONLY, annotation=annotation)


def only_word(name: str, words: Sequence[Any]) -> Any:
    """The value of a flag that takes one."""
    if len(words) > 1:
        raise ParameterError(f"{name}= takes one value, but is given {len(words)} times.")
    return words[0]


def refuse(given: Collection[str], case: str) -> None:
    """Raise a `ParameterError` for any of these options, which this case has no use for."""
    for name in given:
        raise ParameterError(f"{name}= does not apply {case}.\nLeave it out.")


def _flags(name: str, option: Option) -> list[str]:
    dashed = name.replace("_", "-")
    has_opposite = option.kind.word is bool and option.default is not False
    return list(option.flags or [f"--{dashed}/--no-{dashed}" if has_opposite else f"--{dashed}"])


def _default(option: Option) -> str:
    if option.default is None or option.default == () or option.kind.word is bool:
        return ""
    return f" By default {option.default}."


def _value(name: str, option: Option, words: Any) -> Any:
    if option.kind.word is bool:
        return words
    if option.kind.gather:
        return option.kind.gather(name, words)
    return only_word(name, words)


def switch(*flags: str, help: str, panel: str | None = None) -> Any:
    """An option that takes no value, and whose help shows none."""
    return typer.Option(*flags, help=help, metavar="", rich_help_panel=panel)
