"""Finding things by name, and naming them in error messages."""

import difflib
from collections.abc import Iterable, Mapping
from itertools import islice
from typing import TypeVar

T = TypeVar("T")

N_SHOWN = 5


def lookup(name: str, options: Mapping[str, T], what: str) -> T:
    """Return the option called `name`, in any letter case; `what` is its kind."""
    if isinstance(name, str) and name in options:
        return options[name]
    for key, option in options.items():
        if key.casefold() == str(name).casefold():
            return option
    raise ValueError(
        f"Unknown {what} {name!r}{did_you_mean(str(name), options)}. "
        f"Choose from: {', '.join(options)}."
    )


def did_you_mean(name: str, known: Iterable[str]) -> str:
    """Return " (did you mean 'X'?)" for the closest known name, or "" if none is."""
    spellings = {other.casefold(): other for other in known}
    close = difflib.get_close_matches(name.casefold(), spellings, n=1)
    return f" (did you mean {spellings[close[0]]!r}?)" if close else ""


def a_few(offenders: Iterable[str], total: int | None = None) -> str:
    """Join the first few `offenders` and count the rest: "a, b, c, d, e and 7 more".

    Given their `total`, only the ones shown are drawn from the iterable.
    """
    if total is None:
        offenders = list(offenders)
        total = len(offenders)
    shown = ", ".join(islice(offenders, N_SHOWN))
    return f"{shown} and {total - N_SHOWN:,} more" if total > N_SHOWN else shown


def quoted(names: Iterable[object]) -> str:
    """`a_few` of `names`, each in quotes."""
    return a_few(repr(str(name)) for name in names)


def printable(text: object) -> str:
    """Spell out the characters that a terminal would obey, and that no font has."""
    return "".join(
        c if c.isprintable() or c == "\n" else ascii(c)[1:-1] for c in str(text)
    )


def count(number: int, noun: str) -> str:
    """Return "1 gene" or "2,000 genes"."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
