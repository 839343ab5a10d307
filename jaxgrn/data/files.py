"""Opening a file, and writing one whole or not at all."""

import bz2
import csv
import errno
import gzip
import io
import lzma
import os
import re
import shutil
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, TextIO

import numpy as np
import pandas as pd

from ..core.naming import quoted

FilePath = str | os.PathLike[str]

MAX_TEXT_BYTES = 2**34
_JUDGED_BYTES = 2**24  # The start of a file, from which its encoding is told.
_ENCODINGS = "ascii", "utf-8", "utf-8-sig", "utf-16", "cp1252"
_NOT_TEXT = ".xlsx", ".xls", ".h5", ".h5ad", ".loom", ".parquet", ".mat", ".mtx", ".gz"
NO_ROOM = errno.ENOSPC, errno.EDQUOT, errno.EFBIG
# A spreadsheet shows a would-be formula as text if an apostrophe leads. Names that
# already look protected get one too, so that taking one off is always right.
_FORMULA = r"('*[-=+@])"
_NOT_IN_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f]")


def protected(names: pd.Series) -> pd.Series:
    """Names as they must be written for a spreadsheet to show them as text."""
    codes, distinct = pd.factorize(names.astype(str), use_na_sentinel=False)
    safe = distinct.str.replace(f"^{_FORMULA}", r"'\1", regex=True)
    return pd.Series(safe[codes], names.index, name=names.name)


def unprotected(names: pd.Series) -> pd.Series:
    """Undo `protected`."""
    return names.str.replace(f"^'{_FORMULA}", r"\1", regex=True)


def check_xml(names: Iterable[str]) -> None:
    """Raise `ValueError` if a format that is built on XML cannot hold these names."""
    if unfit := list(filter(_NOT_IN_XML.search, names)):
        raise ValueError(
            f"This format cannot hold the control characters in {quoted(unfit)}. "
            "Change those names."
        )


@contextmanager
def about(path: FilePath) -> Iterator[None]:
    """Put a file's name before the errors about its contents."""
    try:
        yield
    except UnicodeError:
        raise ValueError(
            f"{path}: not text, or in an encoding that is mixed or unknown. Save it as "
            "'CSV UTF-8' or tab-separated UTF-8."
        ) from None
    except ValueError as error:
        raise ValueError(f"{path}: {str(error).strip()}") from None


@contextmanager
def parsing(problem: str) -> Iterator[None]:
    """Say `problem` if a library fails: on a damaged file, it may raise anything."""
    try:
        yield
    except MemoryError:
        raise
    except Exception:
        raise ValueError(problem) from None


def opened(file: Path, mode: str, encoding: str | None = None) -> Any:
    """Open a file to write, through gzip if its name says so."""
    opener = gzip.open if file.suffix.lower() == ".gz" else open
    return opener(file, mode, encoding=encoding)


@contextmanager
def _zipped(file: Path) -> Iterator[Any]:
    with zipfile.ZipFile(file) as archive:
        # macOS adds hidden files to every archive.
        names = [n for n in archive.namelist() if not re.search(r"(^|/)(\.\w|$)", n)]
        if len(names) != 1 or Path(names[0]).suffix.lower() in _NOT_TEXT:
            raise ValueError(
                f"a zip archive must hold one table as text, but this has "
                f"{quoted(names) or 'nothing'}. Unpack it, and name the file or folder."
            )
        with parsing("the archive is damaged or has a password. Unpack it first."):
            member = archive.open(names[0])
        with member:
            yield member


UNPACKERS: dict[str, Any] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zip": _zipped,
}


@contextmanager
def unpacked(file: Path) -> Iterator[Any]:
    """Open the bytes of a text file, which is compressed if its name says so."""
    if file.is_fifo():  # The top of a table is read twice.
        raise ValueError("a pipe cannot be read. Save its contents as a file.")
    if file.stat().st_size > MAX_TEXT_BYTES:
        raise ValueError(
            f"it is over the limit of {MAX_TEXT_BYTES >> 30} GiB for text. Keep "
            "fewer rows, or save it as .npz or .h5ad."
        )
    suffix = file.suffix.lower()
    try:
        with UNPACKERS.get(suffix, io.FileIO)(file) as stream:
            yield stream
    except (EOFError, OSError, lzma.LZMAError, zipfile.BadZipFile, zlib.error) as error:
        if getattr(error, "errno", None) or suffix not in UNPACKERS:
            raise  # The system's complaint, and not one about the contents.
        raise ValueError(
            f"not a {suffix} file, or damaged or cut short. Copy it again, or take "
            f"{suffix} off its name if it is plain text."
        ) from None


@contextmanager
def decoded(file: Path) -> Iterator[TextIO]:
    """Open text in UTF-8, or as Excel saves it: in UTF-16 or Windows-1252."""
    import chardet  # Writing does without it.

    with unpacked(file) as stream:
        # What is judged stays in the buffer, and so is unpacked only once.
        buffer = io.BufferedReader(stream, _JUDGED_BYTES)
        if len(start := buffer.peek()) == _JUDGED_BYTES:
            start = start.rstrip(bytes(range(128, 256)))  # It may end mid-letter.
        found = chardet.detect(
            start, max_bytes=_JUDGED_BYTES, include_encodings=_ENCODINGS
        )["encoding"]
        encoding = "utf-8" if found in ("ascii", None) else found
        with io.TextIOWrapper(buffer, encoding) as text:
            yield text


@contextmanager
def open_text(path: FilePath) -> Iterator[TextIO]:
    """Open a text file; errors about its contents get its name."""
    with about(path), decoded(Path(path).expanduser()) as text:
        yield text


def is_path(source: object) -> bool:
    return isinstance(source, str | os.PathLike)


def check_writable(path: FilePath) -> None:
    """Raise `ValueError` unless `path` can be written; `OSError` on a full disk."""
    file = Path(path).expanduser()
    try:
        if file.is_dir() or os.fspath(path).endswith(("/", os.sep)):
            problem = "it is a folder; give a file name"
        elif not file.parent.is_dir():
            problem = f"there is no folder {file.parent}; create it first"
        elif file.exists() and not os.access(file, os.W_OK):
            problem = "the file is read-only"
        else:
            if not _is_stream(file):
                _scratch(file.resolve().parent).cleanup()
            return
    except OSError as error:
        if error.errno in NO_ROOM:
            raise _no_room(path, error) from None
        problem = f"{error.strerror}; choose another place"
    raise ValueError(f"Cannot write {path}: {problem}.")


@contextmanager
def written(path: FilePath) -> Iterator[Path]:
    """Give a file to write to, which becomes `path` only if all goes well."""
    check_writable(path)
    file = Path(path).expanduser()
    if _is_stream(file):
        with _needing_room(path):
            yield file
        return
    final = file.resolve()  # Replace the file that a link points to, not the link.
    with _needing_room(path), _scratch(final.parent) as folder:
        # The draft has the same name, which sets the compression and which gzip keeps.
        yield (draft := Path(folder, file.name))
        with suppress(OSError):  # There may be no old file, or no permissions to keep.
            shutil.copymode(final, draft)
        draft.replace(final)


@contextmanager
def filled(folder: Path) -> Iterator[Path]:
    """Give a folder to write to, whose files move into `folder` if all goes well."""
    with _needing_room(folder):
        folder.mkdir(parents=True, exist_ok=True)
        with _scratch(folder) as drafts:
            yield Path(drafts)
            for draft in list(Path(drafts).iterdir()):
                draft.replace(folder / draft.name)


@contextmanager
def _needing_room(path: FilePath) -> Iterator[None]:
    """Name the user's file if the disk fills: the system names a draft, or nothing."""
    try:
        yield
    except OSError as error:
        if error.errno not in NO_ROOM:
            raise
        raise _no_room(path, error) from None


def _no_room(path: FilePath, error: OSError) -> OSError:
    remedy = (
        "Raise the limit on a file's size (ulimit -f)"
        if error.errno == errno.EFBIG
        else "Make room on its disk and in the temporary folder"
    )
    return OSError(
        error.errno,
        f"Cannot write {path}: {os.strerror(error.errno or 0)}. {remedy}, or choose "
        "another place",
    )


def write_text(
    tables: Iterable[pd.DataFrame],
    path: FilePath,
    *,
    header: bool = True,
    separator: str = "",
) -> None:
    """Write a table's slices, all or none; by default with tabs, or commas for .csv."""
    separator = separator or ("," if ending(path) == ".csv" else "\t")
    with written(path) as file, opened(file, "wt", "utf-8") as text:
        writer = csv.writer(text, delimiter=separator, lineterminator="\n")
        for number, table in enumerate(tables):
            writer.writerows([table.columns] * (header and not number))
            cells = [_as_text(column) for _, column in table.items()]
            kinds = zip(cells, table.dtypes, strict=True)
            words = "".join("".join(x) for x, kind in kinds if kind.kind not in "biuf")
            rows = zip(*cells, strict=True)
            if any(mark in words for mark in f'{separator}"\r\n'):
                writer.writerows(rows)
            else:  # With nothing to quote, joining is several times faster.
                text.write("\n".join([*map(separator.join, rows), ""]))


def _as_text(column: pd.Series) -> list[str]:
    """Scores repeat, and formatting a number is most of the cost of writing it."""
    codes, distinct = pd.factorize(column)
    values = np.asarray(distinct)
    # Python's own numbers print faster, but would give a float32 false digits.
    items = values if values.dtype in (np.float16, np.float32) else values.tolist()
    return np.array([*map(str, items), ""], object)[codes].tolist()


def ending(path: FilePath) -> str:
    """The suffix that tells a file's format, in lower case and without any .gz."""
    return Path(Path(path).name.lower().removesuffix(".gz")).suffix


def _is_stream(file: Path) -> bool:
    """Whether `file` is a pipe or device, which must be written, never replaced."""
    return file.exists() and not file.is_file()


def _scratch(folder: Path) -> TemporaryDirectory[str]:
    return TemporaryDirectory(prefix=".jaxgrn-", dir=folder)
