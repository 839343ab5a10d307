"""Null schemes by name, and the automatic choice."""

from collections.abc import Callable

from ..core.naming import lookup
from ..core.samples import Shape
from .base import Null
from .controls import Controls
from .custom import Custom
from .permute import Permute, Unperturbed
from .pooled import Pooled
from .series import FEW_ARRANGEMENTS, Nudge, Series, Shift


def resolve_null(null: str | Null | Callable, shape: Shape) -> Null:
    """Turn a name, a scheme or a function into a scheme."""
    if isinstance(null, Null):
        return null
    if isinstance(null, type):
        return resolve_null(null(), shape)
    if callable(null):
        return Custom(null)
    schemes: dict[str, Callable[[], Null]] = {
        "auto": lambda: _automatic(shape),
        "permute": Permute,
        "unperturbed": Unperturbed,
        "series": Series,
        "shift": Shift,
        "nudge": Nudge,
        "pooled": Pooled,
        "ensemble": _no_ensemble,
    }
    return lookup(null, schemes, "null")()


def among_controls(null: Null) -> Null:
    """What a shuffle means in a screen of single cells."""
    if type(null) not in (Permute, Unperturbed, Controls):
        raise ValueError(
            "The knockdown test on single cells shuffles guides among them and their "
            f"controls, so it cannot use the null {null.name!r}. Leave `null` out."
        )
    return Controls()


def _automatic(shape: Shape) -> Null:
    timeline = shape.timeline
    if shape.screen and shape.screen.sparse:
        return Unperturbed(hold_regulators=True)
    if timeline is None or timeline.longest == 1:
        return Permute(hold_regulators=True)
    if timeline.orders > FEW_ARRANGEMENTS:
        return Series(hold_regulators=True)
    return Nudge(hold_regulators=True)


def _no_ensemble() -> Null:
    raise ValueError(
        "The 'ensemble' null needs datasets to draw from. Pass one point of "
        "`jg.simulate` as the data, or `null=jg.nulls.Ensemble(members)`."
    )
