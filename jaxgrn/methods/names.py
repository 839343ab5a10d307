"""Turning a name into a method."""

from collections.abc import Callable

from ..core.naming import lookup
from .base import Method

NAMED: dict[str, Callable[[], Method]] = {}  # The catalogue fills it.


def method_named(method: Method | str, **more: Callable[[], Method]) -> Method:
    """A method, from itself, its class, or its name in the catalogue or in `more`."""
    if isinstance(method, Method):
        return method
    if isinstance(method, type) and issubclass(method, Method):
        return method()
    if not isinstance(method, str):
        raise TypeError(
            f"A method is a name or a `jg.Method`, not {method!r}. Wrap a plain "
            "function in `jg.External`."
        )
    return lookup(method, more | NAMED, "method")()
