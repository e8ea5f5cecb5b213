"""How every kernel is compiled."""

from collections.abc import Callable
from typing import Any

import numba

Kernel = Callable[..., Any]

# `parallel=True` is unsafe after a fork or from two threads, so kernels release the GIL instead.
_OPTIONS = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}


def kernel(function: Kernel, **options: Any) -> Kernel:
    try:
        return numba.njit(cache=True, **_OPTIONS, **options)(function)
    except RuntimeError:  # No directory is writable, so there is nowhere to cache.
        return numba.njit(**_OPTIONS, **options)(function)


def loose_kernel(function: Kernel) -> Kernel:
    """For finite values only. It may add them in any order, as a product of matrices does."""
    return kernel(function, fastmath={"contract", "reassoc", "nnan", "nsz"})


def helper(function: Kernel) -> Kernel:
    """A piece of other kernels, inlined into them."""
    return numba.njit(forceinline=True, no_cpython_wrapper=True, **_OPTIONS)(function)
