"""The rates of a whole network, for a batch of experiments, at a cost linear in edges.

Modules are sorted by their number of inputs and genes by their number of modules. All
that have an r-th one then come first, so products run over slices, with no padding.
"""

import itertools
from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import equinox as eqx
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, Bool, Float, Int32

from ..._xla.axes import rows
from .genes import Gene

Levels = Float[Any, "gene lane"]
State = tuple[Levels, Levels]  # mRNA and protein.

_stored = lax.optimization_barrier
_STRONGEST = 70.0  # The log of a binding strength; products of more would overflow.


class Perturbation(NamedTuple):
    """How each experiment changes each gene."""

    factor: Levels  # Multiplies its transcription.
    shift: Levels  # Is added to all its activation levels.

    def at(self, strength: Any) -> "Perturbation":
        return Perturbation(1 + strength * (self.factor - 1), strength * self.shift)


class _Inputs(NamedTuple):
    """The first input of every module, then the second of those that have one..."""

    regulator: Int32[Any, " edge"]
    log_k: Float[Any, "edge 1"]
    n: Float[Any, "edge 1"]
    activates: Bool[Any, "edge 1"]
    own: Bool[Any, "edge 1"]  # Whether the regulator is the module's own gene.


class _Choice(NamedTuple):
    """The q-th module of every gene that has one."""

    module: Int32[Any, " gene"]
    levels: Float[Any, "state ending 1"]  # Of the genes for which it is the last.


class Kinetics(eqx.Module):
    """A network as arrays. Row i of every state is gene `order[i]`."""

    order: Int32[Any, " gene"]
    transcription: Float[Any, "gene 1"]
    translation: Float[Any, "gene 1"]
    decay: tuple[Float[Any, "gene 1"], Float[Any, "gene 1"]]
    inputs: _Inputs
    ranks: tuple[int, ...] = eqx.field(static=True)  # Where the r-th inputs start.
    complex: Bool[Any, "module 1"]
    deactivated: Bool[Any, "module 1"]
    choices: tuple[_Choice, ...]
    constant: Float[Any, "unregulated 1"]

    @classmethod
    def of(cls, genes: Sequence[Gene]) -> Self:
        order = np.argsort([-len(gene.modules) for gene in genes], kind="stable")
        genes = [genes[i] for i in order]
        row = {gene.name: i for i, gene in enumerate(genes)}
        owned = [(g.name, q, m) for g in genes for q, m in enumerate(g.modules)]
        owned.sort(key=lambda entry: -len(entry[2].inputs))
        place = {(name, q): i for i, (name, q, _) in enumerate(owned)}
        modules = [module for *_, module in owned]

        def column(values: Any, dtype: type = float) -> np.ndarray:
            return np.fromiter(values, dtype)[:, None]

        ranked = [
            (r, x, r < len(module.activators), x.regulator == name)
            for name, _, module in owned
            for r, x in enumerate(module.inputs)
        ]
        ranked.sort(key=lambda entry: entry[0])
        ranks, bound, activates, own = zip(*ranked, strict=True) if ranked else [()] * 4
        inputs = _Inputs(
            np.array([row[x.regulator] for x in bound], np.int32),
            np.log(column(x.k for x in bound)),
            column(x.n for x in bound),
            column(activates, bool),
            column(own, bool),
        )

        def choice(q: int) -> _Choice:
            having = [place[g.name, q] for g in genes if q < len(g.modules)]
            ending = [g.levels for g in genes if q + 1 == len(g.modules)]
            levels = np.reshape(ending, (-1, 2 ** (q + 1))).T[..., None]
            return _Choice(np.array(having, np.int32), levels)

        return cls(
            order.astype(np.int32),
            column(g.transcription for g in genes),
            column(g.translation for g in genes),
            (
                column(g.mrna_decay for g in genes),
                column(g.protein_decay for g in genes),
            ),
            inputs,
            (0, *itertools.accumulate(Counter(ranks).values())),
            column((module.complex for module in modules), bool),
            column((bool(module.deactivators) for module in modules), bool),
            tuple(map(choice, range(len(genes[0].modules)))),
            column(g.levels[0] for g in genes if not g.modules),
        )

    def production(self, state: State, perturbation: Perturbation) -> State:
        """The rates at which mRNA and protein are made."""
        mrna, protein = state
        activation = self._activation(protein, perturbation.shift)
        made = self.transcription * perturbation.factor * activation
        return made, self.translation * mrna

    def change(self, state: Any, perturbation: Perturbation) -> State:
        """Production less decay."""
        mrna, protein = self.production(state, perturbation)
        return mrna - self.decay[0] * state[0], protein - self.decay[1] * state[1]

    @property
    def lifetimes(self) -> tuple[Any, Any]:
        """Of the fastest and the slowest molecule."""
        decay = jnp.concatenate(self.decay)
        return 1 / decay.max(), 1 / decay.min()

    def at_rest(self, transcription: Levels) -> State:
        """The levels that a constant rate of transcription leads to."""
        mrna = transcription / self.decay[0]
        return mrna, self.translation * mrna / self.decay[1]

    def _activation(self, protein: Levels, shift: Levels) -> Levels:
        """Each gene's mean level, averaging out its modules from the last one on."""
        on = self._occupancy(protein)
        table = jnp.zeros((2 ** len(self.choices), 0, protein.shape[1]), protein.dtype)
        for module, levels in reversed(self.choices):
            levels = (levels + shift[None, table.shape[1] : len(module)]).clip(0, 1)
            off, bound = jnp.split(jnp.concatenate([table, levels], 1), 2)
            table = _stored(off + (bound - off) * _stored(rows(on, module))[None])
        constant = (self.constant + shift[table.shape[1] :]).clip(0, 1)
        return jnp.concatenate([table[0], constant])

    def _occupancy(self, protein: Levels) -> Float[Array, "module lane"]:
        """The probability that each module is on."""
        regulator, log_k, n, activates, _ = self.inputs
        log_protein = _stored(jnp.log(protein.clip(0)))
        power = n * (rows(log_protein, regulator) - log_k)
        strengths = _stored(jnp.exp(_stored(power.clip(max=_STRONGEST))))
        # In a module, `active` is the product of the activators' strengths u.
        # `rest` is that of 1 + u if they bind one by one, or of u if as complexes.
        active = rest = jnp.ones((len(self.complex), protein.shape[1]), protein.dtype)
        for first, last in itertools.pairwise(self.ranks):
            u, absent = strengths[first:last], [(0, len(rest) - last + first), (0, 0)]
            factors = (
                jnp.where(activates[first:last], u, 1),
                jnp.where(self.complex[: len(u)], u, 1 + u),
            )
            padded = (jnp.pad(x, absent, constant_values=1) for x in factors)
            active, rest = active * next(padded), rest * next(padded)
        together = 1 + active + jnp.where(self.deactivated, rest, 0)
        return _stored(active / jnp.where(self.complex, together, rest))
