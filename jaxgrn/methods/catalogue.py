"""Methods by name, the automatic choice, and the first paper's panel."""

from collections.abc import Callable

from ..batch.samples import Shape
from ..data.naming import lookup
from .base import Method
from .correlation import Correlation
from .mider import Mider
from .tigress import Tigress
from .wrappers import Lagged, Reversed

_METHODS: dict[str, Callable[[], Method]] = {
    "correlation": Correlation,
    "spearman": lambda: Correlation("spearman"),
    "lagged_correlation": lambda: Lagged(Correlation()),
    "tigress": Tigress,
    "mider": Mider,
}


def method_named(method: Method | str, shape: Shape | None = None) -> Method:
    """Turn a name into a method. `"auto"` is known only given the data's shape."""
    if isinstance(method, Method):
        return method
    if isinstance(method, type) and issubclass(method, Method):
        return method()
    if not isinstance(method, str):
        raise TypeError(
            f"A method is a name or a `jg.Method`, such as `jg.Tigress()`; got {method!r}."
        )
    choices = _METHODS if shape is None else {"auto": lambda: _auto(shape), **_METHODS}
    return lookup(method, choices, "method")()


def _auto(shape: Shape) -> Method:
    if shape.timeline and shape.samples - len(shape.timeline.lengths) >= 3:
        return Lagged(Correlation())
    return Correlation()


def paper_methods() -> dict[str, Method]:
    """The methods of Muldoon et al. 2019, set up as that paper ran them."""
    return {
        "corr": Correlation(),
        "tigress": Tigress(alpha=1.0),
        "mider": Reversed(Mider(ties="first", min_bins=1)),
    }
