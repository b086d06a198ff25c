"""The `rhirl` command."""

import gc
import sys
import warnings
from typing import Annotated, Any

import typer

from rhirl_gym import __version__
from rhirl_gym.demos.formats.errors import printable
from rhirl_gym.ui.commands.compare import compare
from rhirl_gym.ui.commands.demos import demos
from rhirl_gym.ui.commands.evaluate import evaluate
from rhirl_gym.ui.commands.plot import plot
from rhirl_gym.ui.commands.record import record
from rhirl_gym.ui.commands.reproduce import reproduce
from rhirl_gym.ui.commands.train import train
from rhirl_gym.ui.commands.watch import watch

_UsageError: Any = typer.BadParameter.__base__  # Typer does not export it

app = typer.Typer(
    help="Learn from a handful of demonstrations.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,  # rich would add a third to the time of --help
)
app.command()(record)
app.command()(train)
app.command()(evaluate)
app.command()(compare)
app.command()(watch)
app.command()(plot)
app.command()(reproduce)
app.add_typer(demos, name="demos")


def _print_version(asked: bool) -> None:
    if asked:
        print(f"rhirl {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    pass


def main() -> None:
    """Run the command. A mistake gets one line and a non-zero exit."""
    warnings.formatwarning = lambda message, *_, **__: printable(f"rhirl: warning: {message}\n")
    gc.set_threshold(100_000)  # importing Numba and SciPy makes many objects, and hardly any garbage
    try:
        sys.exit(app(standalone_mode=False))
    except _UsageError as error:
        message = error.format_message()
        print(message if message.startswith("Usage:") else f"rhirl: {message}", file=sys.stderr)
        sys.exit(error.exit_code)
    except (ValueError, OSError, ImportError) as error:
        if isinstance(error, OSError) and error.filename:
            sys.exit(printable(f"rhirl: {error.filename}: {error.strerror}"))
        sys.exit(printable(f"rhirl: {error}"))
