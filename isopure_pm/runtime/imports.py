"""Keep libraries from importing their optional companions, which takes longer than a small fit does."""

import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager


@contextmanager
def hidden(packages: Iterable[str]) -> Iterator[None]:
    """Meanwhile, those that are not imported yet seem not to be installed.

    It is for a command's own process: a library that looked for one may remember that it found none.
    """
    absent = [name for name in packages if name not in sys.modules]
    sys.modules.update(dict.fromkeys(absent))  # type: ignore[arg-type]
    try:
        yield
    finally:
        for name in absent:
            del sys.modules[name]
