"""Tell running out of memory or disk from other errors, however a library or a reader has wrapped it."""

import errno
import math

from isopure_pm.runtime.memory import address_space_limit

FULL_DISK = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
# Past `ulimit -v`, loading a library or starting a thread fails too, each in its own words.
_SIGNS = ("failed to map segment", "cannot allocate memory", "start new thread", "launch worker thread")


def shortage(error: BaseException | None) -> str | None:
    """A message for the user, if that is what `error` comes from."""
    limit = address_space_limit()
    while error is not None:
        if isinstance(error, OSError) and error.errno in FULL_DISK:
            place = f": {error.filename}" if error.filename else ""
            return f"Out of disk space. {error.strerror}{place}. Free some, or choose another disk."
        if isinstance(error, MemoryError) or (
            limit < math.inf and any(sign in str(error).lower() for sign in _SIGNS)
        ):
            start = f"Out of memory ({error})." if str(error) else "Out of memory."
            if limit == math.inf:
                return f"{start} Give the job more, or use fewer --threads."
            return f"{start} `ulimit -v` or `-d` allows {limit / 1e9:.1f} GB: raise it, or ask for more."
        error = error.__cause__ or error.__context__
    return None
