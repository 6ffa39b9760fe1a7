"""How many cores to use, holding every library to that, and spreading tumours over them."""

import os
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager
from functools import cache

from threadpoolctl import ThreadpoolController

from isopure_pm.runtime.memory import LEAST_ADDRESS_SPACE, address_space_limit

# joblib's own variable, so that its pools obey the limit as well.
_LIMIT = "LOKY_MAX_CPU_COUNT"
_BLAS_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")
# Stacks, an arena of glibc's, and a buffer in each of NumPy's and SciPy's BLAS.
_ADDRESS_SPACE_A_THREAD = 350e6
_BLOCKS_PER_THREAD = 4
# Arrays of this size stay in the processor's cache.
_BLOCK_CELLS = 150_000


def thread_count(wanted: int | None = None) -> int:
    """The threads or worker processes to run at once. joblib knows the affinity and a container's quota."""
    import joblib

    return min(joblib.cpu_count(), _allowed(wanted))


def _allowed(wanted: int | None) -> int:
    """Within what the user or the batch job has set. It loads no library."""
    given = (os.environ.get(name, "") for name in (_LIMIT, "NUMBA_NUM_THREADS", "SLURM_CPUS_PER_TASK"))
    room = 1 + (address_space_limit() - LEAST_ADDRESS_SPACE) / _ADDRESS_SPACE_A_THREAD
    limits = [os.cpu_count() or 1, wanted or room, room, *(int(text) for text in given if text.isdecimal())]
    return max(int(min(limits)), 1)


@contextmanager
def limited_threads(most: int | None = None) -> Iterator[None]:
    """Hold our pools, joblib's, BLAS's and Arrow's to `thread_count(most)`."""
    # BLAS starts its threads as it loads. Left set, these would give each worker process as many.
    with _environment({name: str(_allowed(most)) for name in _BLAS_VARIABLES if name not in os.environ}):
        import pyarrow
        import scipy.linalg  # noqa: F401

        arrow, count = pyarrow.cpu_count(), thread_count(most)
    pools = ThreadpoolController()
    too_many = [pool["filepath"] for pool in pools.info() if pool["num_threads"] > count]
    with _environment({_LIMIT: str(count)}), pools.select(filepath=too_many).limit(limits=count):
        pyarrow.set_cpu_count(min(arrow, count))
        try:
            yield
        finally:
            pyarrow.set_cpu_count(arrow)


@contextmanager
def _environment(values: Mapping[str, str]) -> Iterator[None]:
    before = {name: os.environ[name] for name in values if name in os.environ}
    os.environ.update(values)
    try:
        yield
    finally:
        for name in values:
            os.environ.pop(name, None)
        os.environ.update(before)


@cache
def _blas() -> ThreadpoolController:
    # Numba's kernels call SciPy's BLAS, which must be loaded before it can be limited.
    import scipy.linalg  # noqa: F401

    return ThreadpoolController()


def one_blas_thread() -> AbstractContextManager[object]:
    """Our matrices are too small to share out, and BLAS's idle threads spin on the cores that ours need."""
    return _blas().limit(limits=1)


def map_tumors(work: Callable[[slice], object], count: int) -> None:
    """Call `work`, which should release the GIL and write only its own rows, on blocks of `count` tumours."""
    threads = thread_count()
    size = -(-count // (threads * _BLOCKS_PER_THREAD))
    blocks = [slice(start, min(start + size, count)) for start in range(0, count, size)]
    with one_blas_thread(), ThreadPoolExecutor(threads) as pool:
        list(pool.map(work, blocks))


def map_blocks(work: Callable[[slice], object], count: int, width: int) -> None:
    """Likewise on small blocks of `count` rows, each `width` long. The blocks do not depend on the cores."""
    size = max(_BLOCK_CELLS // width, 1)
    blocks = [slice(start, min(start + size, count)) for start in range(0, count, size)]
    map_tumors(lambda some: [work(block) for block in blocks[some]], len(blocks))
