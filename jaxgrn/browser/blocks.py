"""Arrays as compressed text, which `assets/blocks.js` decodes when they are shown."""

import base64
import json
import zlib
from typing import NamedTuple, Self

import numpy as np


class Block(NamedTuple):
    """Some named arrays, deflated together."""

    name: str
    contents: str  # JSON: each array's name, type and length in bytes.
    text: str

    @classmethod
    def of(cls, name: str, arrays: dict[str, np.ndarray]) -> Self:
        contents = [[key, x.dtype.name, x.nbytes] for key, x in arrays.items()]
        raw = b"".join(
            x.astype(x.dtype.newbyteorder("<"), copy=False).tobytes()
            for x in arrays.values()
        )
        text = base64.b64encode(zlib.compress(raw, 4)).decode()
        return cls(name, json.dumps(contents), text)


def quantised(
    name: str, rows: np.ndarray, steps: int, *, shares: bool = False
) -> dict[str, np.ndarray]:
    """Round each of [row, value] to `low + step * (code - 1)`; code 0 is NaN.

    The steps span the row's own range or, for `shares`, 0 to 1.
    """
    known = np.isfinite(rows)
    if shares:
        low, high = np.zeros(len(rows)), np.ones(len(rows))
    else:
        rows = np.where(known, rows, np.nan)
        low, high = (
            np.nan_to_num(end.reduce(rows, 1)).astype(float)
            for end in (np.fmin, np.fmax)
        )
    step = (high - low) / steps
    places = (rows - low[:, None]) / np.where(step > 0, step, 1)[:, None]
    codes = np.where(known, np.rint(places).clip(0, steps) + 1, 0)
    codes = codes.astype(np.min_scalar_type(steps + 1))
    return {f"{name}.low": low, f"{name}.step": step, f"{name}.codes": codes}
