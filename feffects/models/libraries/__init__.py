"""One file per modelling library. None is imported until a model of that library arrives."""

from importlib import import_module
from typing import Any

from feffects.models.libraries.base import Adapter

# Top-level packages, each with a module of the same name here that defines `adapt(model)`.
LIBRARIES = ("catboost", "lightgbm", "sklearn", "statsmodels", "torch", "xgboost")


def adapt(model: Any) -> Adapter:
    """The adapter of the nearest library among the model's base classes."""
    for base in type(model).__mro__:
        library = base.__module__.partition(".")[0]
        if library in LIBRARIES:
            return import_module(f"{__name__}.{library}").adapt(model)
    return Adapter(model)
