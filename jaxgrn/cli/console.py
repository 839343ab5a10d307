"""What every command shares: its messages, Ctrl-C, and the start of JAX."""

import contextlib
import os
import re
import shlex
import signal
import sys
import time
import warnings
import zlib
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Annotated, Any, NoReturn

import platformdirs
from typer import Option

from ..core.naming import printable

Seed = Annotated[int, Option(min=0, help="Fixes the result.")]

# As messages write them: `name`, name='word', name=3, name=True or name=[1, 2].
# Quoted text is matched only to pass over it, since a gene may be called anything.
_ARGUMENT = re.compile(
    r"`(\w+)`|`?\b(\w+)=('[^']*'|\[[^\]]*\]|\w+(?:\.\d+)?\b(?!\.\w|\())`?"
    r"|(?<!\w)'[^']*'"
)
_INTERRUPTED = 128 + signal.SIGINT
_CACHE_BYTES = 2**30
_SECONDS_BETWEEN_TRIMS = 3600  # A full cache has tens of thousands of files.
_CACHE_ERROR = "Error (reading|writing) persistent compilation cache entry for '(.*?)'"


def say(message: object) -> None:
    print(printable(message), file=sys.stderr)


def in_flags(message: str, flags: Collection[str]) -> str:
    """Respell the Python arguments in a message that have one of these `flags`."""

    def respell(found: re.Match[str]) -> str:
        name = (found[1] or found[2] or "").removeprefix("n_").replace("_", "-")
        if f"--{name}" not in flags:
            return found[0]
        if found[3] in (None, "True", "False"):
            return f"--{'no-' * (found[3] == 'False')}{name}"
        value = found[3].strip("[]").replace("'", "").replace(", ", ",")
        return f"--{name} {shlex.quote(value)}"

    return _ARGUMENT.sub(respell, message)


@contextlib.contextmanager
def interruptible() -> Iterator[None]:
    """End with one line after Ctrl-C, whatever a library makes of the exception."""
    if signal.getsignal(signal.SIGINT) is not signal.default_int_handler:
        yield  # As in a background job, which ignores it.
        return

    def leave(*_: object) -> NoReturn:
        say("Interrupted. Files are whole or untouched, and a store can be resumed.")
        os._exit(_INTERRUPTED)  # A normal exit would wait for running kernels.

    def unwind(*_: object) -> NoReturn:
        # Python only reports an exception in a callback, such as JAX's on collection.
        sys.unraisablehook = leave
        signal.signal(signal.SIGINT, leave)
        raise KeyboardInterrupt

    signal.signal(signal.SIGINT, unwind)
    try:
        yield
    finally:
        if signal.signal(signal.SIGINT, signal.default_int_handler) is leave:
            leave()


def start_jax(distributed: bool = False) -> None:
    """Keep compiled kernels between commands, unless the user has arranged that."""
    import jax

    if distributed:
        jax.distributed.initialize()
    if not jax.config.values["jax_compilation_cache_dir"]:
        cache = platformdirs.user_cache_path("jaxgrn")
        jax.config.update("jax_compilation_cache_dir", str(cache))
        jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)
        _replace_damaged_kernels(cache)
        if jax.config.values["jax_compilation_cache_max_size"] == -1:
            with contextlib.suppress(OSError):  # No cache yet, or another is trimming.
                _trim(cache)


def _trim(cache: Path) -> None:
    """Keep the kernels that were used last.

    JAX's own cap reads a file for every entry at each compilation, and fails on entries
    that were written without it.
    """
    stamp = cache / ".trimmed"
    age = time.time() - stamp.stat().st_mtime if stamp.exists() else -1
    if 0 <= age < _SECONDS_BETWEEN_TRIMS:
        return
    entries = [(entry.stat(), entry) for entry in cache.glob("*-cache")]
    entries.sort(key=lambda x: max(x[0].st_atime, x[0].st_mtime), reverse=True)
    total = 0
    for stat, entry in entries:
        if (total := total + stat.st_size) > _CACHE_BYTES:
            entry.unlink(missing_ok=True)
    stamp.touch()


def _replace_damaged_kernels(cache: Path) -> None:
    """Delete an entry when JAX warns of it: JAX then compiles, but never overwrites."""
    show = warnings.showwarning

    def mend(message: Any, *details: Any, **options: Any) -> None:
        if found := re.match(_CACHE_ERROR, str(message)):
            # The warning names only the function, which may have many entries.
            with contextlib.suppress(OSError):
                entries = list(cache.glob(f"{found[2]}-*-cache"))
                damaged = [entry for entry in entries if not _inflates(entry)]
                if found[1] == "reading":
                    damaged = damaged or entries
                for entry in damaged:
                    entry.unlink(missing_ok=True)
                if damaged:
                    return
        show(message, *details, **options)

    warnings.filterwarnings("always", _CACHE_ERROR)
    warnings.showwarning = mend


def _inflates(entry: Path) -> bool:
    """False also if JAX compresses with zstd, which costs only some compiling."""
    try:
        return bool(zlib.decompress(entry.read_bytes()))
    except zlib.error:
        return False
