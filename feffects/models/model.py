"""The one way in for a model: a table goes in, and checked floats come out."""

import reprlib
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from feffects.checks import check_choice
from feffects.data.columns import unwrapped
from feffects.data.table import Table
from feffects.models.libraries import adapt
from feffects.models.outputs import Outputs

_PREDICTING = ("predict_proba", "decision_function", "predict")


class BadPrediction(ValueError):
    """The model answered with something that cannot be averaged."""

    def __init__(self, fault: str, row: int | None = None) -> None:
        super().__init__(fault)
        self.row = row


def check_is_model(model: Any) -> None:
    if isinstance(model, type):
        raise TypeError(f"model is the class {model.__name__}. Pass a fitted instance of it.")
    if not (callable(model) or any(callable(getattr(model, n, None)) for n in _PREDICTING)):
        swapped = hasattr(model, "__len__") and not isinstance(model, str)
        advice = " Are model and X swapped? The model comes first." if swapped else ""
        raise TypeError(
            f"model is a {type(model).__name__}, but must be a function or have a predict or "
            f"predict_proba method.{advice}"
        )


class Model:
    def __init__(self, model: Any, output: Any, scale: str) -> None:
        check_choice("scale", scale, ["response", "link"])
        self.adapter = adapt(_owner(model))
        self.on_link = scale == "link"
        predictor = self.adapter.link() if self.on_link else self.adapter.response()
        if predictor is None:
            raise ValueError(
                f"scale='link' needs a model with a link function, and this {type(model).__name__} "
                "has none. Use scale='response', or pass a function that gives the scale you want."
            )
        self.predictor = predictor
        self.outputs = Outputs(predictor.quantity, predictor.classes, output)

    def predict(self, table: Table) -> np.ndarray:
        """(row, output). The model may change `table`."""
        n_rows = len(table)
        answer = self.predictor.call(table.native)
        values = as_floats(answer)
        if values.ndim not in (1, 2) or len(values) != n_rows or not values.size:
            raise BadPrediction(
                f"The model returned shape {values.shape} for {n_rows:,} rows, but must return one "
                "value, or one row of values, for each"
            )
        names = getattr(answer, "columns", None) if values.ndim == 2 else None
        return checked(self.outputs.pick(values.reshape(n_rows, -1), names), "The model")

    def jacobian(self, function: Callable[[Any], Any], table: Table) -> np.ndarray:
        """(row, column, output), from the user's function or from autograd."""
        n_rows = len(table)
        slopes = per_cell("jacobian", function(table.native), table, n_rows)
        return self.outputs.pick(slopes, change=True)


def _owner(model: Any) -> Any:
    """`fitted.predict` stands for `fitted`, wherever that is the method that would be called."""
    owner = getattr(model, "__self__", None)
    called = next((name for name in _PREDICTING if hasattr(owner, name)), None)
    return owner if called and called == getattr(model, "__name__", None) else model


def as_floats(answer: Any) -> np.ndarray:
    """A copy, since a model may reuse its buffer or return a view of its input."""
    if answer is None:
        raise BadPrediction("The model returned None, but must return its predictions")
    array = unwrapped(answer)
    if array.dtype.kind in "biuf":
        return array.astype(np.float64)
    if array.dtype.kind == "O" and not any(isinstance(value, str) for value in array.flat):
        with suppress(TypeError, ValueError):
            return np.where(pd.isna(array), np.nan, array).astype(np.float64)
    raise BadPrediction(
        f"The model returned text or other values that are not real numbers, such as "
        f"{reprlib.repr(array.ravel()[:1].tolist())}. Pass one that gives numbers, such as "
        "probabilities"
    )


def per_cell(argument: str, values: Any, header: Table, n_rows: int) -> np.ndarray:
    """A value for each cell of a table, as (row, column, output). Named columns go by name."""
    names = getattr(values, "feature_names", getattr(values, "columns", None))
    if hasattr(values, "base_values"):  # A shap.Explanation.
        values = values.values
    array = values if isinstance(values, np.ndarray) else as_floats(values)
    shape = n_rows, len(header.names)
    if array.shape[:2] != shape or array.ndim > 3:
        raise ValueError(
            f"{argument} has shape {array.shape}, but must have a value for each row and column "
            f"of the table, {shape}, with a third axis for several outputs."
        )
    if names is not None and list(names) != header.names and set(names) == set(header.names):
        array = array[:, [list(names).index(name) for name in header.names]]
    return array if array.ndim == 3 else array[:, :, None]


def checked(values: np.ndarray, origin: str) -> np.ndarray:
    if not np.isfinite(values).all():
        where = np.argwhere(~np.isfinite(values))[0]
        found = values[tuple(where)]
        raise BadPrediction(f"{origin} gave {'NaN' if np.isnan(found) else 'infinity'}", where[0])
    return values
