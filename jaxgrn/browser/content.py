"""What each kind of report hands to its template."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np

from ..core.naming import a_few
from .blocks import Block

_UNSHOWN = {"genes", "flat_genes", "rare_genes", "identity", "jaxgrn_format"}


class Content(NamedTuple):
    """One report, apart from what all reports share."""

    template: str
    for_template: dict[str, Any]
    for_scripts: dict[str, Any]  # They know it as `index`.
    blocks: Iterable[Block]  # Made one at a time, as the file is written.


def settings(attrs: Mapping[str, Any]) -> dict[str, str]:
    """A result's record of its run, as text."""
    return {name: _as_text(x) for name, x in attrs.items() if name not in _UNSHOWN}


def _as_text(value: Any) -> str:
    if isinstance(value, list | tuple | np.ndarray):
        return a_few(map(str, value))
    return f"{value:.3g}" if isinstance(value, float) else str(value)
