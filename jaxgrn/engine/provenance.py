"""What a result records about how it was made."""

import functools
import hashlib
from collections.abc import Iterable
from importlib import metadata
from numbers import Real
from types import BuiltinFunctionType, CodeType, FunctionType, MethodType, ModuleType

import equinox as eqx
import jax
import numpy as np

from .._xla.runtime import current_device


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
        case np.ndarray() | jax.Array() if value.dtype != object:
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
            defaults = value.__defaults__, value.__kwdefaults__
            return parts(value.__qualname__, [value.__code__, defaults, enclosed])
        case MethodType():
            return parts("method", [value.__func__, value.__self__])
        case type() | ModuleType() | BuiltinFunctionType() | np.ufunc():
            return value.__name__
        case CodeType():
            return parts(value.co_code.hex(), [value.co_consts, value.co_names])
        case functools.partial():
            return parts("partial", [value.func, value.args, value.keywords])
    if hasattr(value, "__wrapped__"):
        return parts("wrapper", [value.__wrapped__])
    if hasattr(value, "__array__"):
        return parts("array", np.asarray(value).ravel().tolist())
    return parts(type(value).__name__, getattr(value, "__dict__", {}).items())


def _brief(value: object) -> str:
    if isinstance(value, eqx.Module):
        return settings(value)
    if isinstance(value, tuple):
        return f"[{', '.join(map(_brief, value))}]"
    if eqx.is_array(value):
        return f"array{list(value.shape)}"  # type: ignore[attr-defined]
    return getattr(value, "__qualname__", None) or repr(value)
