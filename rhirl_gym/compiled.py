"""The one way this package compiles a function.

A kernel calls only kernels in its own file, because Numba's cache misses edits to other files. Kernels release
the GIL and never use `parallel=True`, which breaks forked children and makes sums depend on the thread count.
"""

import sys
from collections.abc import Callable
from multiprocessing import parent_process
from typing import Any, TypeVar

import numba
import numpy as np
from numba.core import event

Function = TypeVar("Function", bound=Callable[..., Any])
_NOTICEABLE = 2.0  # seconds of compiling; a new kind of input often needs a moment more, which is not worth a notice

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


class _Announcer(event.TimingListener):
    """Explains a long pause, once, and not in workers. Loading a cached kernel raises no event."""

    announced = False

    def on_end(self, compiling: event.Event) -> None:
        super().on_end(compiling)
        ours = str(compiling.data["dispatcher"].py_func.__module__).startswith("rhirl_gym.")
        if ours and self.done and self.duration > _NOTICEABLE and not self.announced and not parent_process():
            self.announced = True
            print("rhirl_gym: compiling for this machine, which takes some seconds the first time", file=sys.stderr)


event.register("numba:compile", _Announcer())
