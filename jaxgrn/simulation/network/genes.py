"""One gene's regulation, as Marbach et al. 2010 describe it."""

from collections.abc import Iterable, Iterator
from numbers import Real
from typing import NamedTuple

# A gene has a level for each joint state of its modules, so each one doubles its cost.
MAX_MODULES = 12
_EXTREME = 1e30  # Levels are products of four rates, and must not overflow.


class Input(NamedTuple):
    """A regulator's protein, which binds with strength `(protein / k) ** n`."""

    regulator: str
    k: float
    n: float


class Module(NamedTuple):
    """A site that is on when all its activators are bound, and it is not deactivated.

    Regulators bind one by one, or the activators and deactivators each as a complex.
    """

    activators: tuple[Input, ...]
    deactivators: tuple[Input, ...] = ()
    complex: bool = False

    @property
    def inputs(self) -> tuple[Input, ...]:
        return (*self.activators, *self.deactivators)


class Gene(NamedTuple):
    """The rates of a gene, and how its modules set its transcription.

    `levels[s]` is the share of full transcription when module q is on just if bit q of
    s is set.
    """

    name: str
    transcription: float
    mrna_decay: float
    translation: float
    protein_decay: float
    modules: tuple[Module, ...] = ()
    levels: tuple[float, ...] = (1.0,)

    def signed_regulators(self) -> Iterator[tuple[str, int]]:
        """Each regulator, with +1 if it raises the gene and -1 if it lowers it."""
        for place, module in enumerate(self.modules):
            effect = 1 if self.levels[1 << place] >= self.levels[0] else -1
            yield from ((x.regulator, effect) for x in module.activators)
            yield from ((x.regulator, -effect) for x in module.deactivators)

    def fault(self, known: set[str]) -> str | None:
        """What makes the gene impossible among the `known` genes, if anything does."""
        inputs = [x for module in self.modules for x in module.inputs]
        positive = [self.mrna_decay, self.protein_decay]
        positive += [number for x in inputs for number in (x.k, x.n)]
        if not self.name or str(self.name).strip() != self.name:
            return "its name must be text, with no spaces around it"
        if unknown := {x.regulator for x in inputs} - known:
            return f"its regulator {min(unknown)!r} is not a gene of the model"
        if len(self.modules) > MAX_MODULES:
            return f"it has {len(self.modules)} modules, and the limit is {MAX_MODULES}"
        if not all(module.activators for module in self.modules):
            return "each of its modules needs an activator"
        if len(self.levels) != 2 ** len(self.modules):
            return f"its modules need {2 ** len(self.modules)} levels"
        if not _within(self.levels, 0, 1):
            return "its activation levels must be from 0 to 1"
        if not _within(positive, 1 / _EXTREME, _EXTREME):
            return (
                "its decay rates, and k and n of each input, must be positive, from "
                f"{1 / _EXTREME:g} to {_EXTREME:g}"
            )
        if not _within((self.transcription, self.translation), 0, _EXTREME):
            return f"its transcription and translation must be from 0 to {_EXTREME:g}"
        return None


def _within(numbers: Iterable[object], low: float, high: float) -> bool:
    return all(isinstance(x, Real) and low <= float(x) <= high for x in numbers)
