"""Slopes of a model: given, by autograd, by differences, or across a span where it is all steps."""

from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from typing import Any

import numpy as np

from feffects.checks import check_choice
from feffects.data.axis import Axis, Continuous
from feffects.data.rows import Rows
from feffects.data.table import Table
from feffects.models.engine import Engine
from feffects.models.model import Model, checked
from feffects.models.probing import PROBE_ROWS, fit_steps
from feffects.models.stencil import Stencil

_STENCILS_AT_ONCE = 32


def exact_slopes(model: Model, jacobian: Any, derivative: str) -> Any:
    """A function or an array, if anything gives them."""
    return model.predictor.jacobian if jacobian is None and derivative == "auto" else jacobian


class Differentiator:
    """The rule that gives each feature's slopes."""

    def __init__(
        self,
        engine: Engine,
        axes: Sequence[Continuous],
        jacobian: Any,
        derivative: str,
        probe: Callable[[int], Table],
    ) -> None:
        check_choice("derivative", derivative, ["auto", "central", "secant"])
        if jacobian is not None and derivative != "auto":
            raise ValueError(f"Give jacobian or derivative={derivative!r}, not both.")
        self.engine = engine
        self.exact_rule = "autograd" if jacobian is None else "jacobian"
        self.exact = exact_slopes(engine.model, jacobian, derivative)
        # For each column the step of central differences, or None for secants.
        self.steps: dict[int, float | None] = dict.fromkeys(axis.column for axis in axes)
        steps_everywhere = derivative == "auto" and engine.name == "trees"
        if axes and self.exact is None and derivative != "secant" and not steps_everywhere:
            self.steps = fit_steps(engine, axes, probe(PROBE_ROWS), derivative == "auto")

    def attrs(self, axis: Axis) -> dict[str, str]:
        if axis.column in self.steps and self.exact is not None:
            return {"derivative": self.exact_rule}
        return {"derivative": "secant" if self.steps.get(axis.column) is None else "central"}

    def at_rows(
        self, axes: Sequence[Continuous], rows: Rows, points: Sequence[np.ndarray]
    ) -> Iterator[np.ndarray]:
        """For each axis, (row, output): slopes at the rows' own points, and 0 where one is NaN."""
        if self.exact is not None:
            exact = self._exact_at(rows)
            for axis, x in zip(axes, points, strict=True):
                slopes = np.where(np.isnan(x)[:, None], np.float64(0), exact[:, axis.column])
                yield checked(slopes, f"jacobian, in the column of {axis.name!r},")
            return
        stencils = map(Stencil.central, axes, points, (self.steps[axis.column] for axis in axes))
        # A few features at a time: each holds several numbers for every row.
        while some := list(islice(stencils, _STENCILS_AT_ONCE)):
            sweeps, settings = zip(*(stencil.sweep() for stencil in some), strict=True)
            picks = [own if own[2].max() >= 0 else own[:2] for own in settings]
            predictions = self.engine.sweeper(sweeps)(rows.table, picks)
            for stencil, values in zip(some, predictions, strict=True):
                slopes = stencil.slopes(values[:, 0], values[:, 1], values[:, -1])
                yield np.where(np.isnan(stencil.x)[:, None], 0, slopes)

    def _exact_at(self, rows: Rows) -> np.ndarray:
        """(row, column, output), for every feature at once."""
        model = self.engine.model
        if callable(self.exact):
            return model.jacobian(self.exact, rows.table.edited(1, {}))
        return model.outputs.pick(self.exact.take(rows.positions, axis=0), change=True)


class Gradient(Engine):
    """An engine whose predictions are the slopes along one column."""

    def __init__(self, engine: Engine, function: Callable[[Any], Any], column: int) -> None:
        vars(self).update(vars(engine), function=function, column=column)

    function: Callable[[Any], Any]
    column: int

    def _call(self, table: Table) -> np.ndarray:
        slopes = self.model.jacobian(self.function, table)[:, self.column]
        return checked(slopes.astype(np.float64), "jacobian")
