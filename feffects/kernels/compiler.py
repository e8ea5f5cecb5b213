"""How every kernel is compiled."""

from collections.abc import Callable
from typing import Any

import numba

Kernel = Callable[..., Any]

# `parallel=True` is unsafe after a fork or from two threads, so kernels release the GIL instead.
_OPTIONS = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}


def kernel(function: Kernel) -> Kernel:
    try:
        return numba.njit(cache=True, **_OPTIONS)(function)
    except RuntimeError:  # No directory is writable, so there is nowhere to cache.
        return numba.njit(**_OPTIONS)(function)


def helper(function: Kernel) -> Kernel:
    """A piece of other kernels, inlined into them."""
    return numba.njit(forceinline=True, no_cpython_wrapper=True, **_OPTIONS)(function)
