"""A Zarr folder that belongs to one run, and survives that run being killed.

Each file is replaced atomically. A run marks work as done only after writing it, so
at any moment the folder holds nothing that a resumed run would trust wrongly.
"""

import contextlib
import json
import os
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import filelock
import zarr

from ..data import stores
from ..data.files import NO_ROOM
from .provenance import fingerprint, own_code

_LOCK = ".lock"
_CODE = "your own code"


@contextlib.contextmanager
def open_store(
    path: str | os.PathLike, identity: dict[str, Any], *parts: object
) -> Iterator[zarr.Group]:
    """Lock the store of the run with this identity, making it if it is new.

    The `parts` are its methods and null, any of which may be a user's own class.
    """
    identity = identity | {_CODE: fingerprint(own_code(*parts))}
    folder = Path(path).expanduser()
    _check_owner(folder, identity)  # Before the lock leaves a file in another's folder.
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with filelock.FileLock(folder / _LOCK, timeout=0):
            if _check_owner(folder, identity) in ("new", "creating"):
                _create(folder, identity)
            stores.write_claim(folder, stores.read_claim(folder))  # If it was lost.
            yield zarr.open_group(folder, mode="r+", use_consolidated=False)
    except filelock.Timeout:
        raise ValueError(
            f"Another run is writing to {folder}. Wait, or choose another folder."
        ) from None
    except OSError as error:
        ours = Path(error.filename or "").absolute().is_relative_to(folder.absolute())
        if error.errno not in NO_ROOM and not (error.filename and ours):
            raise
        raise OSError(
            error.errno,
            f"Cannot write to {folder}: {error.strerror or error}. What has finished "
            "is kept. Make room or move the folder, then run again to resume",
        ) from None


def set_status(group: zarr.Group, status: str) -> None:
    """Record how far the store has got, where plain `xarray.open_zarr` shows it."""
    folder = group.store.root  # type: ignore[attr-defined]
    if status == "complete":
        stores.record_sizes(folder)
    # The attributes are read afresh, since another handle may have added to them.
    group.update_attributes(stores.read_claim(folder) | {"status": status})
    if status != "complete":
        (folder / stores.RECORD).unlink(missing_ok=True)
    # Zarr warns about the lock and about any half-written file.
    with warnings.catch_warnings(action="ignore", category=zarr.errors.ZarrUserWarning):
        zarr.consolidate_metadata(group.store)


def _create(folder: Path, identity: dict[str, Any]) -> None:
    attrs = {
        "jaxgrn_format": stores.FORMAT,
        "identity": json.dumps(identity),
        "status": "creating",
    }
    stores.write_claim(folder, attrs)  # First, so that no file is ever ownerless.
    set_status(zarr.open_group(folder, mode="r+", use_consolidated=False), "unfinished")


def _check_owner(folder: Path, identity: dict[str, Any]) -> str:
    """The store's status, having made sure that it is this run's."""
    if not folder.exists():
        return "new"
    if folder.is_dir() and all(
        f.name in (_LOCK, stores.DRAFT) for f in folder.iterdir()
    ):
        return "new"
    attrs = stores.read_claim(folder)
    if "jaxgrn_format" not in attrs:
        raise ValueError(
            f"{folder} is not a jaxgrn store. Choose a new or empty folder."
        )
    if attrs["jaxgrn_format"] > stores.FORMAT:
        raise ValueError(
            f"{folder} was written by a newer jaxgrn. Upgrade to resume it."
        )
    theirs, ours = json.loads(attrs["identity"]), json.loads(json.dumps(identity))
    if attrs["jaxgrn_format"] == 1:  # It knew a user's class only by name and fields.
        ours.pop(_CODE)
    if differences := [key for key in ours if theirs.get(key) != ours[key]]:
        raise ValueError(
            f"{folder} holds another run, which differs in: {', '.join(differences)}. "
            "It is untouched. Choose another folder, or change that back to resume."
        )
    return attrs["status"]
