"""Writing a file whole or not at all."""

import contextlib
import os
import uuid
from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from .layout import FilePath

# A spreadsheet shows a would-be formula as text if an apostrophe leads. Names that
# already look protected get one too, so that taking one off is always right.
_FORMULA = r"('*[-=+@])"


def protected(names: pd.Series) -> pd.Series:
    """Names as they must be written for a spreadsheet to show them as text."""
    return names.astype(str).str.replace(f"^{_FORMULA}", r"'\1", regex=True)


def unprotected(names: pd.Series) -> pd.Series:
    """Undo `protected`."""
    return names.str.replace(f"^'{_FORMULA}", r"\1", regex=True)


def check_writable(path: FilePath) -> None:
    """Raise `ValueError` unless `path` can be written."""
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
                probe = _draft_beside(file.resolve())
                probe.touch()
                probe.unlink()
            return
    except OSError as error:
        problem = f"{error.strerror}; choose another place"
    raise ValueError(f"Cannot write {path}: {problem}.")


@contextlib.contextmanager
def written(path: FilePath) -> Iterator[Path]:
    """Give a file to write to, which becomes `path` only if all goes well."""
    check_writable(path)
    file = Path(path).expanduser()
    if _is_stream(file):
        yield file
        return
    file = file.resolve()  # Replace the file that a link points to, not the link.
    draft = _draft_beside(file)
    try:
        yield draft
        draft.replace(file)
    finally:
        draft.unlink(missing_ok=True)


def write_text(
    table: pd.DataFrame, path: FilePath, *, header: bool = True, separator: str = ""
) -> None:
    """Write `table` whole or not at all; by default with tabs, or commas for .csv."""
    separator = separator or ("," if ending(path) == ".csv" else "\t")
    with written(path) as file:
        table.to_csv(
            file, sep=separator, header=header, index=False, lineterminator="\n"
        )


def ending(path: FilePath) -> str:
    """The suffix that tells a file's format, in lower case and without any .gz."""
    return Path(Path(path).name.lower().removesuffix(".gz")).suffix


def _is_stream(file: Path) -> bool:
    """Whether `file` is a pipe or device, which must be written, never replaced."""
    return file.exists() and not file.is_file()


def _draft_beside(file: Path) -> Path:
    # The name keeps its ending, from which pandas takes the compression.
    return file.with_name(f".{uuid.uuid4().hex[:8]}.{file.name}")
