"""The `rhirl` command."""

import sys
import warnings

import typer

from rhirl_gym.ui.commands.compare import compare
from rhirl_gym.ui.commands.demos import demos
from rhirl_gym.ui.commands.evaluate import evaluate
from rhirl_gym.ui.commands.plot import plot
from rhirl_gym.ui.commands.record import record
from rhirl_gym.ui.commands.reproduce import reproduce
from rhirl_gym.ui.commands.train import train
from rhirl_gym.ui.commands.watch import watch

app = typer.Typer(
    help="Learn from a handful of demonstrations.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
app.command()(record)
app.command()(train)
app.command()(evaluate)
app.command()(compare)
app.command()(watch)
app.command()(plot)
app.command()(reproduce)
app.add_typer(demos, name="demos")


def main() -> None:
    """Run the command. A mistake gets one line and a non-zero exit."""
    warnings.formatwarning = lambda message, *_, **__: f"rhirl: warning: {message}\n"
    try:
        app()
    except (ValueError, OSError, ImportError) as error:
        if isinstance(error, OSError) and error.filename:
            sys.exit(f"rhirl: {error.filename}: {error.strerror}")
        sys.exit(f"rhirl: {error}")
