"""Telling the user what a reader guessed or left out."""

import inspect
import warnings
from itertools import takewhile
from pathlib import Path

_PACKAGE = str(Path(__file__).parent.parent)


def note(message: str) -> None:
    """Warn, at the line of the user's code that called into the package."""
    frames = inspect.stack(context=0)
    ours = takewhile(lambda frame: frame.filename.startswith(_PACKAGE), frames)
    warnings.warn(message, stacklevel=len(list(ours)) + 1)
