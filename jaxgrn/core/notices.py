"""Telling the user what a reader guessed or left out."""

import inspect
import traceback
import warnings
from itertools import takewhile
from pathlib import Path

_PACKAGE = str(Path(__file__).parent.parent)


def note(message: str) -> None:
    """Warn, at the line of the user's code that called into the package."""
    frames = traceback.walk_stack(inspect.currentframe())
    files = (frame.f_code.co_filename for frame, _ in frames)
    ours = takewhile(lambda file: file.startswith(_PACKAGE), files)
    warnings.warn(message, stacklevel=len(list(ours)) + 1)
