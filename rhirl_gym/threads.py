"""Spreading kernels over the cores. Results come back in order, so they never depend on the number of threads."""

from collections.abc import Callable, Collection, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager
from functools import cache
from typing import TypeVar

import numba
from threadpoolctl import ThreadpoolController

Item = TypeVar("Item")
Result = TypeVar("Result")

WORTHWHILE = 30_000
"""The number of nodes in an item below which a thread costs more than it saves."""


def in_threads(function: Callable[[Item], Result], items: Collection[Item], nodes_each: float) -> list[Result]:
    """Map `function` over `items`, on as many threads as the NUMBA_NUM_THREADS variable allows: every core if unset."""
    threads = min(len(items), numba.config.NUMBA_NUM_THREADS)  # type: ignore[attr-defined]
    if threads < 2 or nodes_each < WORTHWHILE:
        return [function(item) for item in items]
    with ThreadPoolExecutor(threads) as pool:
        return list(pool.map(function, items))


def one_blas_thread() -> AbstractContextManager:
    """On matrices as small as ours, BLAS's other threads only spin, and make sums depend on their number."""
    return _thread_pools().limit(limits=1, user_api="blas")


@cache
def _thread_pools() -> ThreadpoolController:
    """Found once, since the search takes milliseconds."""
    import scipy.linalg  # noqa: F401  (SciPy has a BLAS of its own, which must be loaded to be limited)

    return ThreadpoolController()


@contextmanager
def one_torch_thread() -> Iterator[None]:
    """Faster for networks as small as ours, and the same result on any number of cores."""
    import torch

    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)
