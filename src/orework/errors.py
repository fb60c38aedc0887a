"""Every error that orework raises on purpose.

A message names the cause and the value received, then the next step. It spells options the Python
way (`min_support=0.05`); the command line respells them as flags.
"""

__all__ = [
    "EngineError",
    "InputError",
    "LimitError",
    "OreworkError",
    "OutputError",
    "ParameterError",
]


class OreworkError(Exception):
    """The base of all errors below."""


class ParameterError(OreworkError, ValueError):
    """An option has a value that cannot work."""


class InputError(OreworkError, ValueError):
    """The data cannot be read, or does not hold what the call needs."""


class OutputError(OreworkError):
    """A result cannot be written where it was asked for. Earlier output is left as it was."""


class LimitError(OreworkError):
    """The work or its result is larger than `max_results` or the memory allows."""


class EngineError(OreworkError):
    """The engine cannot start or has failed."""
