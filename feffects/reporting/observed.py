"""Observed and predicted means along a feature."""

from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from feffects.checks import listed
from feffects.data.axis import Continuous
from feffects.data.columns import is_number, labels_of
from feffects.data.gridded import Grid
from feffects.data.inputs import as_vector
from feffects.estimators.moments import Moments
from feffects.methods.ale import ends
from feffects.methods.job import Job
from feffects.models.model import Model
from feffects.models.outputs import Outputs
from feffects.reporting.study import Study
from feffects.results.dataset import assemble, coordinate
from feffects.results.labels import storable_name

# The mean of fewer rows says little, and could give away one row's outcome.
LEAST_ROWS = 5


def read_outcomes(job: Job, X: Any, y: Any) -> list[pd.Index]:
    """One normalised column for each target."""
    if isinstance(X, xr.Dataset):
        y = Grid(X).per_row("y", y)
    columns = np.asarray(y).T if np.ndim(y) == 2 else [y]
    outcomes = [as_vector("y", column, job.source.length) for column in columns]
    _as_numbers(outcomes, job.outputs.classes)
    return outcomes


def _as_numbers(outcomes: list[pd.Index], classes: list[Any] | None) -> np.ndarray:
    """(row, target or class), with NaN where the outcome is missing."""
    first = outcomes[0]
    if classes is None or len(outcomes) > 1:
        if not all(
            is_number(column) or (column.dtype == "category" and column.categories.dtype == bool)
            for column in outcomes
        ):
            raise TypeError(f"y must hold numbers for this model, not {first.dropna()[0]!r}.")
        return np.column_stack([column.astype(np.float64) for column in outcomes])
    codes, labels = pd.factorize(first)
    labels = labels_of(labels).tolist()
    if strays := [label for label in labels if label not in classes]:
        raise ValueError(f"y holds {listed(strays, 3)}, but the classes are {listed(classes)}.")
    indicators = np.eye(len(classes))[[classes.index(label) for label in labels]]
    return np.vstack([indicators, np.full(len(classes), np.nan)])[codes]


class Calibration:
    """Always on the response scale, which is the one that `y` is on."""

    def __init__(self, study: Study, outcomes: list[pd.Index]) -> None:
        self.study, model, self.predicted = study, study.job.model, study.predictions
        if model.on_link:
            model = Model(study.model, study.job.options["output"], "response")
            self.predicted = study.predicted(model)
        self.outputs: Outputs = model.outputs
        observed = _as_numbers(outcomes, self.outputs.classes)[study.rows.positions]
        if observed.shape[1] != len(self.outputs.names or []):
            raise ValueError(
                f"y has {observed.shape[1]} columns, but the model has "
                f"{len(self.outputs.names or [])} outputs. Give one column for each."
            )
        self.observed = self.outputs.pick(observed)

    def along(self, name: Hashable) -> xr.Dataset:
        axis, rows, x = self.study.axes[name], self.study.rows, self.study.points(name)
        continuous = isinstance(axis, Continuous)
        shape = 1, len(ends(axis)) - continuous
        cell = np.where(np.isnan(self.observed).any(axis=1), -1, axis.cells(x, ends(axis)))
        cells = Moments.of(rows, shape, cell, self.observed, self.predicted)[0]
        points = Moments.of(rows, shape, cell, x)[0].mean[:, 0] if continuous else axis.default
        kept = cells.count >= LEAST_ROWS
        hidden, dim = np.where(kept, 0, np.nan)[:, None], "grid" if continuous else "level"
        variables = {
            "observed": ([dim], cells.mean + hidden),
            "predicted": ([dim], cells.mean_u + hidden),
            "n": ([dim], cells.count),
        }
        coords = {dim: coordinate(axis, dim, points), "feature": storable_name(name)}
        if continuous:
            coords["limit"] = coordinate(axis, "limit", ends(axis)[[0, -1]])
        result = assemble(
            variables, coords, self.outputs.labels, {"quantity": self.outputs.quantity}
        )
        return result.isel(grid=kept) if continuous else result
