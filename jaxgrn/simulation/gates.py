"""How node C combines its two inputs."""

from collections.abc import Callable
from typing import Any

import equinox as eqx
from jaxtyping import Array, Float

from ..core.naming import lookup
from .parameters import Numbers, as_numbers

Rule = Callable[[Float[Array, ""], Float[Array, ""]], Float[Array, ""]]

# table[a][b] is C's production with each input fully off (0) or fully on (1).
GATES = {
    "AND": ((0, 0), (0, 1)),
    "OR": ((0, 1), (1, 1)),
    "SUM": ((0, 0.5), (0.5, 1)),
    "NAND": ((1, 1), (1, 0)),
    "NOR": ((1, 0), (0, 0)),
    "SUB": ((1, 0.5), (0.5, 0)),
}


class _TruthTable(eqx.Module):
    """A truth table's bilinear interpolation: data, so all gates compile as one."""

    table: Numbers

    def __call__(self, a: Float[Array, ""], b: Float[Array, ""]) -> Float[Array, ""]:
        (neither, only_b), (only_a, both) = self.table
        # As a polynomial, an input with no effect adds exactly 0 and C stays flat.
        interaction = both - only_a - only_b + neither
        return (
            neither + (only_b - neither) * b + (only_a - neither + interaction * b) * a
        )


class Gate(eqx.Module):
    """The production rate of C, from the activities `a` and `b`, each from 0 to 1.

    Args:
        rule: A 2 by 2 truth table `rule[a][b]`, which is interpolated bilinearly, or
            any JAX function of the two scalar activities.
        name: The label in results.
    """

    rule: Rule
    name: str = eqx.field(static=True)

    def __init__(self, rule: Rule | Any, *, name: str = "custom") -> None:
        if not callable(rule):
            table = as_numbers(rule, "rule")
            if table.shape != (2, 2):
                raise ValueError(
                    f"A truth table has shape (2, 2), as rule[a][b]; got {table.shape}."
                )
            rule = _TruthTable(table)
        self.rule = rule
        self.name = name

    @classmethod
    def of(cls, gate: "str | Gate") -> "Gate":
        """The built-in gate of this name; a `Gate` is returned as it is."""
        if isinstance(gate, Gate):
            return gate
        name = lookup(gate, {name: name for name in GATES}, "gate")
        return cls(GATES[name], name=name)
