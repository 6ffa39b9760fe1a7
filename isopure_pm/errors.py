"""The errors that users are meant to see, and their wording.

Messages are written with the command line's flags. `worded` turns those into Python's arguments, unless a
command is running.
"""

import re
from collections.abc import Iterator
from contextlib import contextmanager

ARGUMENTS = {
    "covariate": "covariates=",
    "event-value": "event_values=",
    "genes-of": "the shared genes",
    "ignore-checks": "ignore_checks=True",
    "no-intervals": "intervals=False",
    "no-normals": "no_normals=True",
    "out": "folder=",
    "overwrite": "overwrite=True",
    "cohort": "cohort=True",
    "log-likelihood": "log_likelihood=True",
    "pathologist": "pathologists'",
    "subset-size": "sizes=",
    "threads": "threads",
}
"""What Python says for a flag, where that is not its name with underscores and "="."""

_CHOICES = (
    "log2p1|log2|log1p|ln|log10p1|log10|sqrt|linear|counts|nuts|laplace|calibrated|none|auto|tissue|robust"
    "|isopure|evenprior|lymphoid|b_plasma|myeloid|fibroblast|endothelial|other"
)
# Users' own text is quoted, and a whole command is in backticks. Both stay as they are.
_FLAG = re.compile(
    r"(?<!\w)'[^']*'|\"[^\"]*\"|`isopure-pm[^`]*`"
    rf"|(?<![^\s(`])--(?P<flag>[a-z][a-z-]*)(?: (?P<choice>{_CHOICES})\b| (?P<number>\d+(?:\.\d+)?)\b)?"
)
_in_terminal = False


class InputError(ValueError):
    """The input cannot be used. The message names the place, the cause and the remedy.

    Examples:
        >>> fit.sample(chains=2)  # doctest: +ELLIPSIS
        Traceback (most recent call last):
        isopure_pm.errors.InputError: chains= is a setting of NUTS. Add method="nuts", or leave it out.
    """

    def __str__(self) -> str:
        return worded(super().__str__())


class NotInThisFit(InputError, AttributeError):
    """A result that this fit's model does not give. `hasattr` answers False."""


def worded(message: str) -> str:
    """A message for whoever will read it."""
    return message if _in_terminal else _FLAG.sub(_as_argument, message)


@contextmanager
def naming_flags(in_terminal: bool = True) -> Iterator[None]:
    """For the length of a command, in all its threads."""
    global _in_terminal
    before, _in_terminal = _in_terminal, in_terminal
    try:
        yield
    finally:
        _in_terminal = before


def _as_argument(found: re.Match[str]) -> str:
    if found["flag"] is None:
        return found[0]
    argument = ARGUMENTS.get(found["flag"], found["flag"].replace("-", "_") + "=")
    if not argument.endswith("="):
        return argument + found[0].removeprefix(f"--{found['flag']}")
    return argument + (f'"{found["choice"]}"' if found["choice"] else found["number"] or "")
