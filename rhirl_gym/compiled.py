"""The one way this package compiles a function.

A kernel calls only kernels in its own file, because Numba's cache misses edits to other files. Kernels release
the GIL and never use `parallel=True`, which breaks forked children and makes sums depend on the thread count.
"""

import sys
from collections.abc import Callable
from typing import Any, TypeVar

import numba
import numpy as np
from numba.core import event

Function = TypeVar("Function", bound=Callable[..., Any])

# Kernels' arrays come and go thousands of times a second. glibc hands freed memory back to the system, and pays to get
# it again, unless it has once freed a block this large (see M_MMAP_THRESHOLD in `man mallopt`). That can double a fit.
np.empty(24 << 20, np.uint8)


def kernel(function: Function, **options: Any) -> Function:
    """Compile `function` on first call, and cache the result where any cache folder is writable."""
    options |= {"nogil": True, "error_model": "numpy"}
    try:
        return numba.njit(cache=True, **options)(function)
    except RuntimeError:
        return numba.njit(**options)(function)


def fusing_kernel(function: Function) -> Function:
    """A kernel that may multiply and add with one rounding. Its sums keep their order, whatever the batch."""
    return kernel(function, fastmath={"contract"})


def summing_kernel(function: Function) -> Function:
    """A kernel whose sums may be reordered into SIMD lanes. Never for dynamics, whose endings compare exactly."""
    return kernel(function, fastmath={"reassoc", "contract"})


class _Announcer(event.Listener):
    """Explains the pause of a first run, once. Loading a cached kernel raises no event."""

    announced = False

    def on_start(self, compiling: event.Event) -> None:
        if not self.announced and str(compiling.data["dispatcher"].py_func.__module__).startswith("rhirl_gym."):
            self.announced = True
            print("rhirl_gym: compiling for this machine, which takes some seconds the first time", file=sys.stderr)

    def on_end(self, compiling: event.Event) -> None:
        pass


event.register("numba:compile", _Announcer())
