"""What a result records about how it was made."""

import functools
from importlib import metadata

import equinox as eqx

from .runtime import current_device


@functools.cache
def versions() -> dict[str, str]:
    return {f"{name}_version": metadata.version(name) for name in ("jaxgrn", "jax")}


def environment() -> dict[str, str]:
    """The versions and the device in use."""
    return {**versions(), "device": current_device().device_kind}


def settings(part: eqx.Module) -> str:
    """A method or a null, with all of its settings, on one line."""
    fields = ", ".join(
        f"{name}={settings(value) if isinstance(value, eqx.Module) else _brief(value)}"
        for name, value in vars(part).items()
    )
    return f"{type(part).__name__}({fields})"


def _brief(value: object) -> str:
    if eqx.is_array(value):
        return f"array{list(value.shape)}"  # type: ignore[attr-defined]
    return getattr(value, "__qualname__", None) or repr(value)
