"""Fast, exact mining of customer data, with the same call on a laptop and on Spark."""

from importlib import import_module
from typing import TYPE_CHECKING

from orework.errors import (
    EngineError,
    InputError,
    LimitError,
    OreworkError,
    OutputError,
    ParameterError,
)

__all__ = [
    "EngineError",
    "InputError",
    "LimitError",
    "OreworkError",
    "OutputError",
    "ParameterError",
]
