"""What every command shares: its messages, and the start of JAX."""

import re
import shlex
import sys
from collections.abc import Collection
from typing import Annotated

import platformdirs
from typer import Option

Seed = Annotated[int, Option(min=0, help="Fixes the result.")]

# As messages write them: `name`, name='word', name=3, name=True or name=[1, 2].
_ARGUMENT = re.compile(r"`(\w+)`|`?\b(\w+)=('[^']*'|\[[^\]]*\]|\w+(?:\.\d+)?)`?")


def say(message: object) -> None:
    print(message, file=sys.stderr)


def in_flags(message: str, flags: Collection[str]) -> str:
    """Respell the Python arguments in a message that have one of these `flags`."""

    def respell(found: re.Match[str]) -> str:
        name = (found[1] or found[2]).removeprefix("n_").replace("_", "-")
        if f"--{name}" not in flags:
            return found[0]
        if found[3] in (None, "True", "False"):
            return f"--{'no-' * (found[3] == 'False')}{name}"
        value = found[3].strip("[]").replace("'", "").replace(", ", ",")
        return f"--{name} {shlex.quote(value)}"

    return _ARGUMENT.sub(respell, message)


def start_jax(distributed: bool = False) -> None:
    """Keep compiled kernels between commands, unless the user has arranged that."""
    import jax

    if distributed:
        jax.distributed.initialize()
    if not jax.config.values["jax_compilation_cache_dir"]:
        cache = platformdirs.user_cache_dir("jaxgrn")
        jax.config.update("jax_compilation_cache_dir", cache)
        jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)
