"""Reading a store lazily, without taking a chunk that is lost meanwhile for blanks."""

from collections.abc import Collection
from typing import Any

from zarr.storage import LocalStore


class CheckedStore(LocalStore):
    """A folder in which some files must exist."""

    required: Collection[str] = ()

    async def get(self, key: str, *args: Any, **options: Any) -> Any:
        found = await super().get(key, *args, **options)
        if found is None and key in self.required:
            raise ValueError(
                f"{self.root} has lost {key} since it was opened. Repeat the run that "
                "wrote it, with this store. `.load()` frees a result from its folder."
            )
        return found
