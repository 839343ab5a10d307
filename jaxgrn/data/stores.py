"""The files of a Zarr store: writing them, finding which are lost, and opening them."""

import dataclasses
import itertools
import json
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from ..core.naming import a_few, count
from .files import FilePath, parsing

FORMAT = 2
RECORD = ".sizes"  # Of each array's files, when the store was completed.
DRAFT = "claim.partial"  # One name will do, since a run locks its store.
_FORMAT_1_SUMS = "pilot", "pooled"  # The checkpoints of `confidence`.
_LZ4: Any = {"id": "lz4", "acceleration": 8}
_BYTES_TO_TRY = 2**26  # Of a store with no record, so that opening it stays quick.


def read_claim(folder: Path) -> dict[str, Any]:
    """A store's attributes, or Zarr's copy if they are lost; none for no store."""
    file = folder / ".zattrs"
    claim = _json(file) or _metadata(folder).get(".zattrs", {})
    if not claim and file.exists() and _parsed(file) is None:
        raise ValueError(
            f"{folder} is damaged: its .zattrs cannot be read. Copy the store again, "
            "or run into a new folder."
        )
    return claim


def write_claim(folder: Path, attrs: dict[str, Any]) -> None:
    """Make the folder a Zarr group with these attributes, which are written first."""
    for name, content in (".zattrs", attrs), (".zgroup", {"zarr_format": 2}):
        if _json(folder / name) != content:
            _replace(folder / name, json.dumps(content).encode())


def record_sizes(folder: Path) -> None:
    """Note what a store holds as it is completed, for `lost_files`."""
    sizes = {}
    for array in (file.parent for file in folder.glob("*/.zarray")):
        if array.name in _FORMAT_1_SUMS:  # Xarray opens no store with unnamed axes.
            _replace(array / ".zattrs", b'{"_ARRAY_DIMENSIONS": ["sums"]}')
        for file in array.rglob("[0-9]*"):
            if file.suffix != ".partial" and file.is_file():
                sizes[file.relative_to(folder).as_posix()] = _size(file)
    _replace(folder / RECORD, json.dumps({"chunks": sizes}).encode())


def lost_files(path: FilePath) -> list[str]:
    """The files of a store marked complete that are missing or cut short.

    They are named from the store's root, such as "iw/0.3". The list is never empty for
    a store that is not marked complete.
    """
    folder = Path(path).expanduser()
    metadata = _metadata(folder)
    claims = {
        ".zattrs": _json(folder / ".zattrs"),
        ".zmetadata": metadata.get(".zattrs", {}),
    }
    lost = {name for name, x in claims.items() if x.get("status") != "complete"}
    lost |= {name for name in metadata if _parsed(folder / name) is None}
    if (sizes := _json(folder / RECORD).get("chunks")) is not None:
        lost |= {name for name, size in sizes.items() if _size(folder / name) != size}
    elif read_claim(folder).get("jaxgrn_format") != 1:
        lost.add(RECORD)
    else:
        lost |= set(_lost_without_record(folder, metadata))
    return sorted(lost)


def open_complete(path: FilePath) -> xr.Dataset:
    """Open a store lazily, unless it is unfinished or damaged."""
    folder = Path(path).expanduser()
    if read_claim(folder).get("status") != "complete":
        if (folder / "pooled").exists():
            raise ValueError(
                f"{folder} holds the checkpoints of `confidence`, not a result. Run "
                "that call again with this store, and save what it returns."
            )
        raise ValueError(
            f"The run that writes {folder} has not finished. Wait for it, or run it "
            "again to resume. `xarray.open_zarr` shows what a sweep has so far."
        )
    remedy = "Repeat the run that wrote it, with this store, or copy it again."
    if lost := lost_files(folder):
        raise ValueError(
            f"{folder} is damaged, with {count(len(lost), 'file')} missing or cut "
            f"short: {a_few(lost)}. {remedy}"
        )
    from .chunks import CheckedStore  # Opening a .nc file does without Zarr.

    store = CheckedStore(folder.absolute(), read_only=True)
    store.required = _json(folder / RECORD).get("chunks", ())
    with parsing(f"{folder} is damaged. {remedy}"):
        return xr.open_zarr(store, chunks=None, drop_variables=_FORMAT_1_SUMS)


@dataclasses.dataclass
class Arrays:
    """A store's arrays of floats, written a whole chunk at a time.

    A chunk is named by `where`: an index, or a slice, along the dimensions in `steps`.
    """

    folder: Path
    layout: Mapping[str, tuple[tuple[str, ...], str]]  # Dimensions and dtype.
    sizes: Mapping[str, int]
    steps: Mapping[str, int]  # A chunk's length, where it is not the whole dimension.

    def describe(self, labels: xr.Dataset) -> None:
        """Write everything but these arrays' chunks, keeping any that are there."""
        import zarr  # Opening a .nc file does without it.

        files: dict[str, Any] = {}
        draft: Any = zarr.storage.MemoryStore(files)
        whole = {name: {"chunks": x.shape} for name, x in labels.items()}
        labels.to_zarr(draft, zarr_format=2, consolidated=False, encoding=whole)
        for name, (dims, dtype) in self.layout.items():
            zarr.create_array(
                draft,
                name=name,
                shape=tuple(self.sizes[dim] for dim in dims),
                chunks=self._chunk_shape(name),
                dtype=dtype,
                fill_value=np.nan,
                compressors=_LZ4,
                attributes={"_ARRAY_DIMENSIONS": dims},
                zarr_format=2,
            )
        claim = labels.attrs | read_claim(self.folder) | {"status": "unfinished"}
        write_claim(self.folder, claim)
        for name, content in files.items():
            if "/" in name:
                (self.folder / name).parent.mkdir(exist_ok=True)
                _replace(self.folder / name, content.to_bytes())

    def write(self, name: str, where: Mapping[str, Any], value: np.ndarray) -> None:
        """Write a chunk, padding `value` with NaN. Zarr takes several times as long."""
        shape = self._chunk_shape(name)
        dims, dtype = self.layout[name]
        single = [i for i, dim in enumerate(dims) if isinstance(where.get(dim), int)]
        chunk = np.ascontiguousarray(np.expand_dims(value, single), dtype)
        if chunk.shape != shape:
            ends = [(0, missing) for missing in np.subtract(shape, chunk.shape)]
            chunk = np.pad(chunk, ends, constant_values=np.nan)
        _replace(self.folder / self._key(name, where), _codec(_LZ4).encode(chunk))

    def has(self, name: str, where: Mapping[str, Any]) -> bool:
        """Whether a chunk is there in full."""
        file = self.folder / (key := self._key(name, where))
        if key in self._recorded:
            return _size(file) == self._recorded[key]
        return _is_whole(file, _LZ4)

    @cached_property
    def _recorded(self) -> dict[str, int]:
        return _json(self.folder / RECORD).get("chunks", {})

    def _chunk_shape(self, name: str) -> tuple[int, ...]:
        dims = self.layout[name][0]
        return tuple(self.steps.get(dim, self.sizes[dim]) for dim in dims)

    def _key(self, name: str, where: Mapping[str, Any]) -> str:
        firsts = {dim: getattr(i, "start", i) for dim, i in where.items()}
        dims = self.layout[name][0]
        index = (firsts[d] // self.steps[d] if d in self.steps else 0 for d in dims)
        return f"{name}/{'.'.join(map(str, index))}"


def _lost_without_record(folder: Path, metadata: dict[str, Any]) -> Iterator[str]:
    """Try the smallest chunks. One that is cut short and not tried fails when read."""
    chunks = dict(_format_1_chunks(folder, metadata))
    tried = 0
    for size, name in sorted((_size(folder / name), name) for name in chunks):
        if (tried := tried + size) > _BYTES_TO_TRY:
            return
        if not _is_whole(folder / name, chunks[name]):
            yield name


def _format_1_chunks(
    folder: Path, metadata: dict[str, Any]
) -> Iterator[tuple[str, Any]]:
    """The chunks that a finished sweep of format 1 has, each with its compressor."""
    arrays = {k.split("/")[0]: x for k, x in metadata.items() if "/.zarray" in k}
    random_methods = {x.name.split(".")[0] for x in folder.glob("*_sd/[0-9]*")}
    for name, array in arrays.items():
        if name == "hidden_node" and arrays["source"]["shape"] == [5]:
            continue  # Its one label is False, which Zarr leaves unwritten.
        counts = np.ceil(np.divide(array["shape"], array["chunks"])).astype(int)
        for index in itertools.product(*(map(str, range(n)) for n in counts)):
            if not name.endswith("_sd") or index[0] in random_methods:
                yield f"{name}/{'.'.join(index)}", array["compressor"]


def _is_whole(chunk: Path, compressor: dict[str, Any]) -> bool:
    with suppress(FileNotFoundError, RuntimeError, ValueError):
        data = chunk.read_bytes()
        if compressor["id"] == "blosc":  # Which would read on past a cut.
            return int.from_bytes(data[12:16], "little") == len(data) >= 16
        return len(_codec(compressor).decode(data)) > 0
    return False


def _codec(compressor: dict[str, Any]) -> Any:
    import numcodecs  # Opening a .nc file does without it.

    return numcodecs.get_codec(compressor)


def _replace(file: Path, content: bytes) -> None:
    draft = file.with_name(DRAFT)
    draft.write_bytes(content)
    draft.replace(file)


def _size(file: Path) -> int:
    try:
        return file.stat().st_size
    except FileNotFoundError:
        return 0


def _metadata(folder: Path) -> dict[str, Any]:
    return _json(folder / ".zmetadata").get("metadata", {})


def _json(file: Path) -> dict[str, Any]:
    return _parsed(file) or {}


def _parsed(file: Path) -> dict[str, Any] | None:
    with suppress(FileNotFoundError, NotADirectoryError, ValueError, TypeError):
        return dict(json.loads(file.read_bytes()))
    return None
