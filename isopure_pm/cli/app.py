"""The `isopure-pm` command."""

import atexit
import gc
import io
import logging
import os
import sys
from typing import Annotated

import typer

from isopure_pm import __version__
from isopure_pm.cli import compare, purify, signature
from isopure_pm.cli.benchmark import benchmark
from isopure_pm.cli.differential import differential
from isopure_pm.cli.discover import discover, predict
from isopure_pm.cli.every_command import add_common_options
from isopure_pm.cli.example import example
from isopure_pm.cli.report import report
from isopure_pm.cli.sample import sample
from isopure_pm.cli.terminal import say, tell
from isopure_pm.errors import InputError, naming_flags
from isopure_pm.runtime.shortage import shortage

app = typer.Typer(
    help="Purify bulk tumour expression profiles, and carry the result into signatures and biomarkers.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
app.command()(purify.fit)
app.command()(purify.apply)
app.command()(sample)
app.command()(report)
app.command()(differential)
app.command()(purify.demo)
app.command()(example)
app.add_typer(signature.app, name="signature")
app.add_typer(compare.app, name="compare")
app.command()(discover)
app.command()(predict)
app.command()(benchmark)


def _show_version(wanted: bool) -> None:
    if wanted:
        say(f"isopure-pm {__version__}")
        raise typer.Exit


@app.callback()
def _before_any_command(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    # HDF5 refuses to open an h5ad file where it cannot lock it. We lock result folders ourselves.
    os.environ.setdefault("HDF5_USE_FILE_LOCKING", "FALSE")


class _TerminalHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        if hasattr(record, "check"):
            return  # every check is listed at the end of the command
        if record.levelno >= logging.WARNING:
            tell(f"Warning: {record.getMessage()}", style="yellow")
        else:
            tell(record.getMessage())


@naming_flags()
def main(arguments: list[str] | None = None) -> None:
    """Run a command. Bad input exits with status 2, a failing machine with 1, neither with a traceback."""
    # Sweeping PyMC's and numba's objects, while they load and again at exit, costs a small fit 2 seconds.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    # Beside a thread of pure Python, such as the report's, each NumPy call would wait 5 ms for the GIL.
    sys.setswitchinterval(2e-4)
    if isinstance(sys.stdout, io.TextIOWrapper):
        # As on standard error: a name that the terminal cannot show must not end the command.
        sys.stdout.reconfigure(errors="backslashreplace")
    logger = logging.getLogger("isopure_pm")
    handler = _TerminalHandler()
    logger.addHandler(handler)
    logger.setLevel(logging.INFO)
    add_common_options(app)
    try:
        app(arguments, prog_name="isopure-pm")
    except Exception as error:
        if not (short := shortage(error)) and not isinstance(error, InputError | OSError):
            raise
        tell(f"Error: {short or error}", style="red")
        sys.exit(2 if isinstance(error, InputError) and not short else 1)
    finally:
        logger.removeHandler(handler)
