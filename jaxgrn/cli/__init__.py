"""The `jaxgrn` command. JAX is imported only once there is work for it."""

import gc
import sys
import warnings

import typer

from ..core.naming import printable
from .commands import demo, evaluate, generate, report, sweep
from .console import in_flags, interruptible
from .inference import infer, sparsity

app = typer.Typer(
    help="Which edges of an inferred gene regulatory network can you trust?",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for _command in infer, sparsity, report, evaluate, sweep, generate, demo:
    app.command()(_command)


def main() -> None:
    """Run the command line, reporting bad input as one message."""
    gc.set_threshold(200_000)  # Importing JAX makes many objects, and no garbage.
    warnings.formatwarning = lambda note, *_, **__: f"Note: {_reworded(note)}\n"
    try:
        with interruptible():
            app(prog_name="jaxgrn")
    except OSError as error:
        where = f"{error.filename}: " if error.filename else ""
        reason = f"{error.strerror}." if error.strerror else error
        sys.exit(printable(f"Error: {where}{reason}"))
    except (ValueError, MemoryError) as error:
        sys.exit(f"Error: {_reworded(error)}")
    finally:
        gc.freeze()  # Nor need they be searched on the way out.


def _reworded(message: object) -> str:
    """The message in terms of the options of the command that is running."""
    commands = typer.main.get_group(app).commands
    command = next((commands[word] for word in sys.argv[1:] if word in commands), None)
    flags = (
        [flag for option in command.params for flag in option.opts] if command else []
    )
    return printable(in_flags(str(message), flags))
