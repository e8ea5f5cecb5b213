"""Slopes of a model: given, by autograd, by differences, or across a span where it is all steps."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from feffects.checks import check_choice
from feffects.data.axis import Axis, Continuous
from feffects.data.rows import Rows
from feffects.data.table import Table
from feffects.models.engine import Engine
from feffects.models.model import checked
from feffects.models.sweep import Sweep

_PROBE_ROWS = 24
_TRACED_POINTS = 64
# Steps to try, as shares of the feature's range. None is a power of two, which would hide rounding.
_STEPS = 0.021 / 7.0 ** np.arange(9)
_USUAL_STEP = 4
_PRECISE = 1e-9
_ROUGH = 0.02
_JUMPY = 0.15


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
        # A function or an array, if anything gives exact slopes.
        self.exact = jacobian
        if jacobian is None and derivative == "auto":
            self.exact = engine.model.predictor.jacobian
        # For each column the step of central differences, or None for secants.
        self.steps: dict[int, float | None] = dict.fromkeys(axis.column for axis in axes)
        steps_everywhere = derivative == "auto" and engine.name == "trees"
        if axes and self.exact is None and derivative != "secant" and not steps_everywhere:
            rows = probe(_PROBE_ROWS)
            self.steps = {a.column: fit_step(engine, a, rows, derivative == "auto") for a in axes}

    def attrs(self, axis: Axis) -> dict[str, str]:
        if axis.column in self.steps and self.exact is not None:
            return {"derivative": self.exact_rule}
        return {"derivative": "secant" if self.steps.get(axis.column) is None else "central"}

    def exact_at(self, rows: Rows) -> np.ndarray | None:
        """(row, column, output), for every feature at once."""
        if self.exact is None:
            return None
        model = self.engine.model
        if callable(self.exact):
            return model.jacobian(self.exact, rows.table.edited(1, {}))
        return model.outputs.pick(self.exact.take(rows.positions, axis=0), change=True)

    def at_rows(
        self, axis: Continuous, rows: Rows, x: np.ndarray, inside: np.ndarray, exact: Any
    ) -> np.ndarray:
        """(row, output): slopes at the rows' own values, and 0 for those not `inside`."""
        if exact is not None:
            slopes = np.where(inside[:, None], exact[:, axis.column], np.float64(0))
            return checked(slopes, f"jacobian, in the column of {axis.name!r},")
        stencil = Stencil.central(axis, np.where(inside, x, np.nan), self.steps[axis.column])
        sweep, settings = stencil.sweep()
        picks = settings if settings[2].max() >= 0 else settings[:2]
        values = next(self.engine.sweeper([sweep])(rows.table, [picks]))
        return np.where(inside[:, None], stencil.slopes(*values.swapaxes(0, 1)[[0, 1, -1]]), 0)


class Gradient(Engine):
    """An engine whose predictions are the slopes along one column."""

    def __init__(self, engine: Engine, function: Callable[[Any], Any], column: int) -> None:
        vars(self).update(vars(engine), function=function, column=column)

    function: Callable[[Any], Any]
    column: int

    def _call(self, table: Table) -> np.ndarray:
        slopes = self.model.jacobian(self.function, table)[:, self.column]
        return checked(slopes.astype(np.float64), "jacobian")


@dataclass(frozen=True)
class Stencil:
    """For each x, the points to predict at: (low, high, middle), the last NaN unless needed."""

    axis: Continuous
    x: np.ndarray
    nodes: np.ndarray

    @classmethod
    def central(cls, axis: Continuous, x: np.ndarray, step: Any) -> "Stencil":
        """Near a limit the stencil moves inside, and a third point keeps it second-order."""
        low, high = axis.limits
        centre = x.clip(low + step, high - step)
        middle = np.where(centre == x, np.nan, centre)
        nodes = np.stack([np.maximum(centre - step, low), np.minimum(centre + step, high), middle])
        moved = ~np.isnan(nodes)
        nodes[moved] = axis.ruler.realised(nodes[moved])
        nodes[2, (nodes[2] <= nodes[0]) | (nodes[2] >= nodes[1])] = np.nan
        return cls(axis, x, nodes)

    @classmethod
    def secant(cls, axis: Continuous, x: np.ndarray) -> "Stencil":
        """Half a reference spacing to each side. Neighbouring reference points share an end."""
        low, high = axis.limits
        spacing = max((high - low) / (len(axis.reference) - 1), 2 * _least_step(axis))
        halves = (x - low) / spacing * 2 + np.array([[-1], [1]])
        halves = np.where(abs(halves - halves.round()) < 1e-9, halves.round(), halves)
        ends = axis.ruler.realised((low + halves * (spacing / 2)).clip(low, high).ravel())
        return cls(axis, x, np.vstack([ends.reshape(2, -1), np.full(len(x), np.nan)]))

    def sweep(self, shared: bool = False) -> tuple[Sweep, np.ndarray]:
        """The points as a sweep, and the setting of each node, or -1."""
        used = ~np.isnan(self.nodes)
        points, settings = self.nodes[used], np.full(self.nodes.shape, -1)
        if shared:
            points, settings[used] = np.unique(points, return_inverse=True)
        else:
            settings[used] = np.arange(len(points))
        return Sweep.along(self.axis, points), settings

    def slopes(self, at_low: np.ndarray, at_high: np.ndarray, at_middle: np.ndarray) -> np.ndarray:
        """From predictions whose last two axes are (x, output)."""
        low, high, middle = self.nodes[:, :, None]
        slopes = (at_high - at_low) / (high - low)
        bent = np.flatnonzero(~np.isnan(middle))
        low, high, middle, x = low[bent], high[bent], middle[bent], self.x[bent, None]
        first_part = (at_middle[..., bent, :] - at_low[..., bent, :]) / (middle - low)
        bend = (slopes[..., bent, :] - first_part) / (high - middle)
        slopes[..., bent, :] += bend * ((x - low) + (x - high))
        return slopes


def fit_step(engine: Engine, axis: Continuous, probe: Table, may_refuse: bool) -> float | None:
    """The step for central differences, or None where secants should be taken.

    Slopes are taken with ever smaller steps. Where two in a row agree, the step is small enough
    for the model's curvature and large enough for its precision. On a staircase none agree.
    """
    low, high = axis.limits
    steps = np.maximum((high - low) * _STEPS, _least_step(axis))
    x = _spread_out(axis, _PROBE_ROWS + 2)[1:-1]
    stencil = Stencil.central(axis, np.tile(x, len(steps)), steps.repeat(len(x)))
    sweep, settings = stencil.sweep()
    rows = probe.take(np.arange(len(x)) % len(probe))
    values = next(engine.sweeper([sweep])(rows, [settings.reshape(-1, len(x))])).transpose(1, 0, 2)

    slopes = stencil.slopes(*values.reshape(3, len(stencil.x), -1)).reshape(len(steps), -1)
    size = np.maximum(abs(slopes[1:]), abs(slopes[:-1])).sum(axis=1)
    usable = (size > 0) & (steps[1:] < steps[:-1] / 2)
    errors = np.where(usable, abs(np.diff(slopes, axis=0)).sum(axis=1), np.inf) / (size + ~usable)
    if may_refuse and errors.min() > _ROUGH:
        return None
    if not usable.any():
        return steps[_USUAL_STEP]
    # Of the precise steps the smallest blurs a kink least.
    precise = np.flatnonzero(errors < _PRECISE)
    step = steps[precise[-1] + 1] if len(precise) else steps[errors.argmin()]
    return None if may_refuse and _jumps(engine, axis, probe, step) > _JUMPY else step


def _jumps(engine: Engine, axis: Continuous, probe: Table, step: float) -> float:
    """The share of some rows' movement along the feature that their slopes do not account for.

    Between two close points a smooth curve climbs at a rate between its slopes at them.
    """
    nodes = Stencil.central(axis, _spread_out(axis, _TRACED_POINTS), step).nodes[:2]
    low, high = nodes[:, np.unique(nodes[0], return_index=True)[1]]
    values = next(engine.sweeper([Sweep.along(axis, np.append(low, high))])(probe, [None]))
    at_low, at_high = np.split(values, 2, axis=1)
    slopes = (at_high - at_low) / (high - low)[:, None]
    rises = np.diff(at_low, axis=1)
    expected = np.array([slopes[:, :-1], slopes[:, 1:]]) * np.diff(low)[:, None]
    unexplained = abs(rises - rises.clip(expected.min(axis=0), expected.max(axis=0))).sum()
    return unexplained / abs(rises).sum() if rises.any() else 0.0


def _spread_out(axis: Continuous, count: int) -> np.ndarray:
    """Points from limit to limit, denser where the rows are."""
    knots = axis.quantiles
    return np.interp(np.linspace(0, len(knots) - 1, count), np.arange(len(knots)), knots)


def _least_step(axis: Continuous) -> float:
    """A step that the column's dtype cannot round away, anywhere within the limits."""
    low, high = axis.limits
    end, inward = (low, 1) if abs(low) > abs(high) else (high, -1)
    steps = (high - low) / 2.0 ** np.arange(1, 48)
    moved = axis.ruler.realised(np.append(end + inward * steps, end))
    gaps = abs(moved[:-1] - moved[-1])
    return min(1.01 * gaps[gaps > 0].min(initial=np.inf), (high - low) / 2)
