"""Run tasks on a Dask cluster. A lost worker loses nothing, and a lost scheduler is a clear error."""

import asyncio
import hashlib
import logging
import pickle
import time
import warnings
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from functools import cache
from importlib.metadata import version
from itertools import islice
from pathlib import Path
from typing import Any, TypeVar

from isopure_pm.errors import InputError

CONNECT_SECONDS = 20
_POLL_SECONDS = 0.02
_ARITHMETIC = ("numpy", "scipy", "numba", "scikit-learn")
"""The libraries whose version can change a result."""
Result = TypeVar("Result")
logger = logging.getLogger(__name__)


class ClusterError(OSError):
    """The cluster failed under a run. The caller keeps each result as it comes, so the run can resume."""


@cache
def installation() -> dict[str, str]:
    """What must be the same on each machine. Our code goes by a digest, as commits share a version."""
    files = sorted(Path(__file__).parents[1].rglob("*.py"), key=Path.as_posix)
    code = hashlib.sha256("".join(path.read_text(encoding="utf-8") for path in files).encode()).hexdigest()
    return {"isopure-pm": code[:12]} | {name: version(name) for name in _ARITHMETIC}


class Cluster:
    """A connection to a scheduler; `connect_cluster` makes one.

    The scheduler and the workers must have this `installation`. One that joins later is checked during `run`.
    """

    def __init__(self, client: Any) -> None:
        self._client, self._address = client, client.scheduler.address
        self._checked: set[str] = set()
        with self._explained():
            try:
                found = client.run_on_scheduler(installation)
            except (ImportError, AttributeError) as error:
                found = error
            # It does no arithmetic, so its libraries may differ.
            _require_same(f"scheduler at {self._address}", found, ["isopure-pm"])
            self._check_new_workers()

    def threads(self) -> int:
        """How many tasks its workers can run at once, just now."""
        with self._explained():
            return sum(self._client.nthreads().values())

    def run(
        self,
        function: Callable[..., Result],
        shared: Any,
        tasks: Iterable[tuple[Any, ...]],
        *,
        ahead: int | None = None,
    ) -> Generator[Result, None, None]:
        """Give `function(shared, *task)` for each task, in the order in which they finish.

        `shared` is sent once. With `ahead`, only that many tasks are drawn and unfinished at a time, which
        bounds the memory that large ones take. An error that `function` raises is raised here as it is.
        """
        from distributed import as_completed

        if not self.threads():
            logger.info("The cluster has no workers yet. Waiting for one.")
        numbered, finished = enumerate(tasks), as_completed(loop=self._client.loop)
        # Unlike scattered data, a task's result can be made again when the worker that held it dies.
        common = self._submit(_same, (shared,))
        unfinished: set[Any] = set()
        try:
            while True:
                for number, task in islice(numbered, ahead and ahead - len(unfinished)):
                    unfinished.add(future := self._submit(function, task, common, priority=-number))
                    finished.add(future)
                if not unfinished:
                    return
                with self._explained():
                    # Dask's own wait can outlast the scheduler for ever.
                    while not finished.has_ready():
                        if self._client.status != "running":
                            raise CancelledError
                        time.sleep(_POLL_SECONDS)
                    future = next(finished)
                    try:
                        result = future.result()
                    finally:
                        self._check_new_workers()  # the result or the error may be a newcomer's
                unfinished.remove(future)
                future.release()
                yield result
        finally:
            for future in (common, *unfinished):
                future.release()

    def _check_new_workers(self) -> None:
        if new := list(self._client.nthreads().keys() - self._checked):
            for address, found in self._client.run(installation, workers=new, on_error="return").items():
                if not isinstance(found, OSError):  # it has just left
                    _require_same(f"worker at {address}", found, installation())
                    self._checked.add(address)

    def _submit(
        self, function: Callable[..., Any], task: tuple[Any, ...], *first: Any, priority: int = 0
    ) -> Any:
        """A worker dies on a task that it cannot unpickle. Sent as bytes, it fails only as it runs."""
        import cloudpickle

        def unpack_and_call(packed: bytes, *first: Any) -> Any:  # nested, so that it is sent by value
            function, task = pickle.loads(packed)
            return function(*first, *task)

        packed = cloudpickle.dumps((function, task))
        with self._explained(), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            return self._client.submit(unpack_and_call, packed, *first, pure=False, priority=priority)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        from distributed import KilledWorker
        from distributed.comm import CommClosedError

        try:
            yield
        except KilledWorker as error:
            raise ClusterError(
                "Several workers died on the same task, as they do when short of memory. Finished work is "
                "kept: give the workers more, and run the same command again."
            ) from error
        except Exception as error:
            if self._client.status == "running" and not isinstance(error, CancelledError | CommClosedError):
                raise
            raise ClusterError(
                f"The Dask scheduler at {self._address} was lost. Finished work is kept: run the same "
                "command again, with a scheduler that is up or with none, and it resumes."
            ) from error


@contextmanager
def connect_cluster(scheduler: Any) -> Iterator[Cluster]:
    """`scheduler` is a Dask scheduler's address, a cluster, or a client, which is left open."""
    try:
        from distributed import Client
    except ImportError:
        raise InputError(
            "A scheduler needs Dask. Install it with: pip install 'isopure-pm[cluster]'"
        ) from None
    if isinstance(scheduler, Client):
        yield Cluster(scheduler)
        return
    try:
        client = Client(scheduler, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"No Dask scheduler answers at {scheduler!r} ({error}). Give the address that "
            "`dask scheduler` prints, such as tcp://HOST:8786."
        ) from None
    for name in ("distributed.client", "distributed.batched"):
        logging.getLogger(name).addFilter(_is_news)
    try:
        yield Cluster(client)
    finally:
        with suppress(OSError):  # a goodbye to a lost scheduler
            client.close()


def _require_same(machine: str, found: dict[str, str] | Exception, names: Iterable[str]) -> None:
    remedy = "Start the scheduler and its workers in the same environment as this program."
    if isinstance(found, Exception):
        raise InputError(f"The Dask {machine} lacks isopure-pm, or this version of it ({found}). {remedy}")
    ours = installation()
    if differ := [name for name in names if found.get(name) != ours[name]]:
        others = (f"{name} ({found.get(name)}, not {ours[name]})" for name in differ)
        raise InputError(f"The Dask {machine} has another version of {' and '.join(others)}. {remedy}")


def _is_news(record: logging.LogRecord) -> bool:
    """Dask logs a traceback for a message to a lost scheduler, and for a cancelled reconnection."""
    return not (record.exc_info and isinstance(record.exc_info[1], asyncio.CancelledError | OSError))


def _same(value: Any) -> Any:
    return value
