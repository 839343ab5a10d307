"""What a result records about how it was made."""

import functools
import hashlib
from collections.abc import Iterable
from importlib import metadata
from numbers import Real
from types import CodeType, FunctionType

import equinox as eqx
import jax
import numpy as np

from .runtime import current_device


@functools.cache
def versions() -> dict[str, str]:
    return {f"{name}_version": metadata.version(name) for name in ("jaxgrn", "jax")}


def environment() -> dict[str, str]:
    """The versions and the device in use."""
    return {**versions(), "device": current_device().device_kind}


def settings(part: eqx.Module) -> str:
    """A method or a null, with all of its settings, on one line."""
    fields = ", ".join(f"{name}={_brief(value)}" for name, value in vars(part).items())
    return f"{type(part).__name__}({fields})"


def fingerprint(value: object) -> str:
    """A digest of settings, arrays and functions, the same in every process."""
    return hashlib.blake2b(_spelt(value).encode(), digest_size=12).hexdigest()


def _spelt(value: object, within: tuple = ()) -> str:
    def parts(kind: str, items: Iterable[object]) -> str:
        return f"{kind}({', '.join(_spelt(item, (*within, value)) for item in items)})"

    if any(value is outer for outer in within):
        return "..."
    match value:
        case np.ndarray() | jax.Array():
            digest = hashlib.blake2b(np.asarray(value).tobytes())
            return f"{value.shape} {digest.hexdigest()}"
        case dict():
            return parts("dict", value.items())
        case list() | tuple():
            return parts("list", value)
        case str() | Real() | None:
            return repr(value)
        case FunctionType():
            enclosed = [cell.cell_contents for cell in value.__closure__ or ()]
            return parts(
                value.__qualname__, [value.__code__, value.__defaults__, enclosed]
            )
        case CodeType():
            return parts(value.co_code.hex(), [value.co_consts, value.co_names])
        case functools.partial():
            return parts("partial", [value.func, value.args, value.keywords])
        case eqx.Module():
            return parts(type(value).__name__, vars(value).items())
    wrapped = getattr(value, "__wrapped__", None)
    return (
        _spelt(wrapped) if wrapped else getattr(value, "__name__", type(value).__name__)
    )


def _brief(value: object) -> str:
    if isinstance(value, eqx.Module):
        return settings(value)
    if isinstance(value, tuple):
        return f"[{', '.join(map(_brief, value))}]"
    if eqx.is_array(value):
        return f"array{list(value.shape)}"  # type: ignore[attr-defined]
    return getattr(value, "__qualname__", None) or repr(value)
