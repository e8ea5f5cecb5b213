"""numba loops: arrays in, arrays out. Each module loads, with numba, on first use."""

from importlib import import_module
from types import ModuleType
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from feffects.kernels import (
        blends,
        cells,
        leaves,
        merging,
        moments,
        nodes,
        paths,
        splits,
        units,
    )

__all__ = ["blends", "cells", "leaves", "merging", "moments", "nodes", "paths", "splits", "units"]


def __getattr__(name: str) -> ModuleType:
    if name not in __all__:
        raise AttributeError(name)
    return import_module(f"{__name__}.{name}")


def plain(array: Any, dtype: Any = np.float64) -> np.ndarray:
    """Contiguous and writable: any other layout would compile a kernel again."""
    array = np.ascontiguousarray(array, dtype)
    return array if array.flags.writeable else array.copy()
