"""`--quiet` and `--threads`, which every command takes without declaring them."""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import Annotated, Any

import typer

from isopure_pm.cli.terminal import quietly
from isopure_pm.runtime.memory import spare_address_space
from isopure_pm.runtime.threads import limited_threads

_PANEL = "Every command"
Quiet = Annotated[
    bool, typer.Option("--quiet", "-q", help="Print only warnings and errors.", rich_help_panel=_PANEL)
]
Threads = Annotated[
    int | None,
    typer.Option(
        "--threads",
        min=1,
        metavar="N",
        help="Use at most N cores; by default, all that the job is allowed.",
        rich_help_panel=_PANEL,
    ),
]
_PARAMETERS = [
    inspect.Parameter("quiet", inspect.Parameter.KEYWORD_ONLY, default=False, annotation=Quiet),
    inspect.Parameter("threads", inspect.Parameter.KEYWORD_ONLY, default=None, annotation=Threads),
]


def add_common_options(app: typer.Typer) -> None:
    """Give them to each command of `app` and of its groups that lacks them."""
    for command in app.registered_commands:
        if command.callback is not None and "quiet" not in inspect.signature(command.callback).parameters:
            command.callback = _with_common_options(command.callback)
    for group in app.registered_groups:
        if group.typer_instance is not None:
            add_common_options(group.typer_instance)


def _with_common_options(command: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(command)
    def run(*, quiet: bool, threads: int | None, **arguments: Any) -> Any:
        spare_address_space()
        with quietly(quiet), limited_threads(threads):
            return command(**arguments)

    # Typer reads a command's options from its signature and its annotations.
    parameters = [*inspect.signature(command, eval_str=True).parameters.values(), *_PARAMETERS]
    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run
