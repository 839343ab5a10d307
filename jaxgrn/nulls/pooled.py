"""The nulls of Muldoon et al. 2019, which draw every cell from a pool."""

from typing import Any, ClassVar, Self

import equinox as eqx
import jax.numpy as jnp
import numpy as np
from jax.typing import ArrayLike
from jaxtyping import Array, Float, Int32, UInt32

from .._xla.axes import pick
from .._xla.random import below, branch, sequence
from ..core.expression import Expression
from ..core.samples import Roles
from .base import Resampling


def _cell_streams(
    n_samples: int, roles: Roles, stream: Array, numbers: Array
) -> UInt32[Array, "sample gene null"]:
    return sequence(branch(stream, roles.ids[:, None], numbers[None]), n_samples)


class Pooled(Resampling):
    """Take each cell from any gene of any series at the same time point.

    Series pool with those that have the same time points. Without times, a cell comes
    from anywhere in the table.
    """

    may_leak: ClassVar = True

    def draw(
        self,
        values: Float[Array, "sample gene"],
        roles: Roles,
        stream: UInt32[Array, ""],
        numbers: Int32[Array, " null"],
    ) -> Float[Array, "sample gene null"]:
        n_samples, n_genes = values.shape
        moment = np.zeros(n_samples, int)
        if timeline := roles.timeline:
            group = np.array(timeline.groups)[timeline.series]
            moment = group * n_samples + timeline.steps
        # Sorted by moment and gene name, each pool is a run, whatever the column order.
        order = np.argsort(moment, kind="stable")
        cells = values[order][:, jnp.argsort(roles.ids)].reshape(-1, 1, 1)
        first, end = (
            np.searchsorted(moment[order], moment, side).astype(np.int32)[:, None, None]
            for side in ("left", "right")
        )
        bits = _cell_streams(n_samples, roles, stream, numbers)
        sample = below(bits, end - first) + first
        return pick(cells, sample * n_genes + below(branch(bits, 0), n_genes))


class Ensemble(Resampling):
    """Take each cell from one of several datasets, at the same sample and gene.

    Args:
        members: `[dataset, sample, gene]`, with the samples and genes of the data. In
            the five-node study, these are all 36 pairs of motif and gate.
    """

    members: Float[Any, "member sample gene"]

    may_leak: ClassVar = True

    def __init__(self, members: ArrayLike) -> None:
        self.members = members if eqx.is_array(members) else np.asarray(members)

    def for_data(self, data: Expression, genes: list[str]) -> Self:
        members = np.asarray(self.members, float)
        if members.shape[1:] != data.values.shape or not members.size:
            raise ValueError(
                f"The ensemble has shape {members.shape}, but needs [dataset, "
                f"{data.values.shape[0]} samples, {len(data.genes)} genes], like the "
                "data."
            )
        if not np.isfinite(members).all():
            raise ValueError("The ensemble has NaN or infinite values. Remove them.")
        return type(self)(members[..., np.isin(data.genes, genes)])

    def draw(
        self,
        values: Float[Array, "sample gene"],
        roles: Roles,
        stream: UInt32[Array, ""],
        numbers: Int32[Array, " null"],
    ) -> Float[Array, "sample gene null"]:
        bits = _cell_streams(len(values), roles, stream, numbers)
        return pick(
            jnp.asarray(self.members)[..., None], below(bits, len(self.members))
        )
