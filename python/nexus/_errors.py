"""What the package raises and warns."""

from __future__ import annotations

import sys
import warnings
from types import FrameType
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ._trace import Trace


class Error(RuntimeError):
    """nexus could not do what was asked."""


class CommandError(Error):
    """The traced command failed."""

    trace: Trace
    """What it launched until then, and its output."""
    returncode: int
    """Its exit status as a shell gives it: 128 plus the signal, if one killed it."""


class CommandTimeout(CommandError, TimeoutError):
    """The traced command ran out of time, and was stopped."""


class CommandNotFound(CommandError, FileNotFoundError):
    """The command to trace is missing, or cannot be executed."""


class NexusWarning(UserWarning):
    """An answer may be incomplete."""


def warn(message: str) -> None:
    """Warns at the line that called into this package."""
    frame: FrameType | None = sys._getframe()
    level = 1
    while frame and frame.f_globals.get("__package__") == __package__:
        frame, level = frame.f_back, level + 1
    warnings.warn(message, NexusWarning, stacklevel=level)
