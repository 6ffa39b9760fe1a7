"""Spread per-tumour work over the cores."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache

from threadpoolctl import ThreadpoolController

from isopure_pm.runtime.threads import thread_count

_BLOCKS_PER_THREAD = 4
# Arrays of this size stay in the processor's cache.
_BLOCK_CELLS = 150_000


@cache
def _blas() -> ThreadpoolController:
    # Numba's kernels call SciPy's BLAS, which must be loaded before it can be limited.
    import scipy.linalg  # noqa: F401

    return ThreadpoolController()


def map_tumors(work: Callable[[slice], object], count: int) -> None:
    """Call `work`, which should release the GIL and write only its own rows, on blocks of `count` tumours."""
    threads = thread_count()
    size = -(-count // (threads * _BLOCKS_PER_THREAD))
    blocks = [slice(start, min(start + size, count)) for start in range(0, count, size)]
    with _blas().limit(limits=1), ThreadPoolExecutor(threads) as pool:
        list(pool.map(work, blocks))


def map_blocks(work: Callable[[slice], object], count: int, width: int) -> None:
    """Likewise on small blocks of `count` rows, each `width` long. The blocks do not depend on the cores."""
    size = max(_BLOCK_CELLS // width, 1)
    blocks = [slice(start, min(start + size, count)) for start in range(0, count, size)]
    map_tumors(lambda some: [work(block) for block in blocks[some]], len(blocks))
