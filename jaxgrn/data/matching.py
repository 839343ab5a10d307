"""Pairing the data's sample names with a sheet's, through systematic decorations."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..core.orientation import spread_out

_N_PROBES, _N_RULES, _LONGEST = 30, 8, 200
_FILE_ENDING = re.compile(
    r"(\.[a-z][a-z\d]*)*\.(gz|[bs]am|cram|f(ast)?q|cel|txt|[ct]sv)$"
)
_SEPARATOR = re.compile(r"[\W_]")


class Names:
    """Distinct names, and the forms of them that other programs leave alone."""

    def __init__(self, names: Sequence[str]) -> None:
        self.exact = list(names)

    @cached_property
    def plain(self) -> list[str]:
        """Without letter case, the kind of separator, or the X that R puts first."""
        return list(map(_plain, self.exact))

    @cached_property
    def stems(self) -> list[str]:
        """Likewise, and without a file's folder and ending."""
        files = (re.split(r"[/\\]", name)[-1].lower() for name in self.exact)
        return [_plain(_FILE_ENDING.sub("", file)) for file in files]


class Pairing(NamedTuple):
    """For each name its place among the others or -1, and how loose the match is."""

    places: np.ndarray
    looseness: int

    @property
    def rank(self) -> tuple[int, int]:
        return int((self.places >= 0).sum()), -self.looseness


def exact_pairing(ours: Names, theirs: Names) -> Pairing:
    return Pairing(_places(ours.exact, theirs.exact), 0)


def loose_pairings(ours: Names, theirs: Names) -> Iterator[Pairing]:
    """Each one-to-one match that a single rule gives."""
    forms = (ours.plain, theirs.plain), (ours.stems, theirs.stems)
    for these, those in forms:
        yield Pairing(_places(these, those), 1)
    for these, those in forms:
        for strip in _affixes(these, those):
            yield Pairing(_places(list(map(strip, these)), those), 2)
        for strip in _affixes(those, these):
            yield Pairing(_places(these, list(map(strip, those))), 2)
    # Sequencers append a number and a lane that differ from sample to sample.
    yield Pairing(_places(_starts(ours.stems, theirs.stems), theirs.stems), 3)
    yield Pairing(_places(ours.stems, _starts(theirs.stems, ours.stems)), 3)


def _plain(name: str) -> str:
    return _SEPARATOR.sub(".", re.sub(r"^x(?=[\d.])", "", name.casefold()))


def _places(these: Sequence[str], those: Sequence[str]) -> np.ndarray:
    """Match names that occur once on each side."""
    ours, theirs = Counter(these), Counter(those)
    places = {name: n for n, name in enumerate(those) if name and theirs[name] == 1}
    return np.array([places.get(x, -1) if ours[x] == 1 else -1 for x in these], int)


def _affixes(longer: list[str], shorter: list[str]) -> list[Callable[[str], str]]:
    """Ways to cut a prefix and a suffix that turn several of `longer` into others."""
    known, found = set(shorter), Counter[tuple[str, str]]()
    for place in spread_out(len(longer), _N_PROBES):
        name = longer[place][:_LONGEST]
        cuts = [
            n
            for n in range(len(name) + 1)
            if not (0 < n < len(name) and name[n - 1 : n + 1].isdigit())
        ]
        found.update(
            (name[:start], name[stop:])
            for start in cuts
            for stop in cuts
            if 0 < stop - start < len(name) and name[start:stop] in known
        )
    return [_cutter(*affixes) for affixes, _ in found.most_common(_N_RULES)]


def _cutter(prefix: str, suffix: str) -> Callable[[str], str]:
    def cut(name: str) -> str:
        fits = name.startswith(prefix) and name.endswith(suffix)
        return name[len(prefix) : len(name) - len(suffix)] if fits else ""

    return cut


def _starts(longer: list[str], shorter: list[str]) -> list[str]:
    """For each name, the one of `shorter` that its first words spell, if just one."""
    known = set(shorter)

    def start(name: str) -> str:
        found = {name[: dot.start()] for dot in re.finditer(r"\.", name)} & known
        return found.pop() if len(found) == 1 else ""

    return list(map(start, longer))
