"""What every command shares: its messages, Ctrl-C, and the start of JAX."""

import contextlib
import os
import re
import shlex
import signal
import sys
from collections.abc import Collection, Iterator
from typing import Annotated, NoReturn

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
        cache = platformdirs.user_cache_dir("jaxgrn")
        jax.config.update("jax_compilation_cache_dir", cache)
        jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)
