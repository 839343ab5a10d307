"""What a result records about how it was made."""

import dataclasses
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
from ..core.matrices import is_sparse

_SPARSE_PARTS = "shape", "indptr", "indices", "data"
_LIBRARIES = "jaxgrn", "equinox", "typing", "builtins"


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
    return hashlib.blake2b(_canonical(value).encode(), digest_size=12).hexdigest()


def own_code(*parts: object) -> list:
    """The members of any classes of the user's own among these parts, and theirs."""
    modules = [x for x in parts if isinstance(x, eqx.Module | tuple)]
    classes = (kind for x in modules for kind in type(x).__mro__)
    own = (x for x in classes if x.__module__.partition(".")[0] not in _LIBRARIES)
    members = (f for x in own for name, f in vars(x).items() if name[:2] != "__")
    # A class's list or dictionary is most often a log or a cache.
    found = [f for f in members if not isinstance(f, list | dict | set)]
    inner = (x if isinstance(x, tuple) else vars(x).values() for x in modules)
    return found + [f for x in inner for f in own_code(*x)]


def _canonical(value: object, within: tuple = ()) -> str:
    def parts(kind: str, items: Iterable[object]) -> str:
        return (
            f"{kind}({', '.join(_canonical(item, (*within, value)) for item in items)})"
        )

    if any(value is outer for outer in within):
        return "..."
    match value:
        case np.ndarray() | jax.Array() if value.dtype != object:
            digest = hashlib.blake2b(np.asarray(value).ravel().view(np.uint8).data)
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
        case property():
            return parts("property", [value.fget])
        case functools.partial():
            return parts("partial", [value.func, value.args, value.keywords])
    if is_sparse(value):
        return parts("sparse", (getattr(value, name) for name in _SPARSE_PARTS))
    if hasattr(value, "__wrapped__"):
        return parts("wrapper", [value.__wrapped__])
    if hasattr(value, "__array__"):
        return parts("array", np.asarray(value).ravel().tolist())
    fields = dict(getattr(value, "__dict__", {}))
    for field in dataclasses.fields(value) if isinstance(value, eqx.Module) else ():
        if field.metadata.get("added") and fields[field.name] == field.default:
            del fields[field.name]
    return parts(type(value).__name__, fields.items())


def _brief(value: object) -> str:
    if isinstance(value, eqx.Module):
        return settings(value)
    if isinstance(value, tuple):
        return f"[{', '.join(map(_brief, value))}]"
    if eqx.is_array(value):
        shape = list(value.shape)  # type: ignore[attr-defined]
        return f"array{shape}" if shape else str(value)
    return getattr(value, "__qualname__", None) or repr(value)
