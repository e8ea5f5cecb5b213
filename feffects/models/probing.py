"""Trying a model on a few rows, to learn whether it has slopes and what step finds them."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from feffects.data.axis import Continuous
from feffects.data.table import Table
from feffects.models.engine import Engine
from feffects.models.stencil import Stencil, least_step
from feffects.models.sweep import Sweep

PROBE_ROWS = 24
_TRACED_POINTS = 64
# Steps to try, as shares of the feature's range. None is a power of two, which would hide rounding.
_STEPS = 0.021 / 7.0 ** np.arange(9)
_USUAL_STEP = 4
_PRECISE = 1e-9
_ROUGH = 0.02
_JUMPY = 0.15


def fit_steps(
    engine: Engine, axes: Sequence[Continuous], probe: Table, may_refuse: bool
) -> dict[int, float | None]:
    """For each column the step for central differences, or None where secants should be taken."""
    rows = probe.take(np.arange(PROBE_ROWS) % len(probe))
    trials = _in_one_sweep(engine, rows, [_fitted_step(axis, may_refuse) for axis in axes])
    steps = dict(zip(axes, trials, strict=True))
    smooth = [axis for axis in axes if may_refuse and steps[axis] is not None]
    shares = _in_one_sweep(engine, probe, [_jumps(axis, steps[axis]) for axis in smooth])
    steps |= {axis: None for axis, share in zip(smooth, shares, strict=True) if share > _JUMPY}
    return {axis.column: step for axis, step in steps.items()}


class Trial(NamedTuple):
    """Predictions to make along one feature, and what to conclude from them."""

    sweep: Sweep
    picks: np.ndarray | None
    conclude: Callable[[np.ndarray], Any]


def _in_one_sweep(engine: Engine, rows: Table, trials: Sequence[Trial]) -> list[Any]:
    predictions = engine.sweeper([each.sweep for each in trials])(rows, [t.picks for t in trials])
    return [each.conclude(values) for each, values in zip(trials, predictions, strict=True)]


def _fitted_step(axis: Continuous, may_refuse: bool) -> Trial:
    """Slopes are taken with ever smaller steps.

    Where two in a row agree, the step is small enough for the model's curvature and large enough
    for its precision. On a staircase none agree.
    """
    low, high = axis.limits
    steps = np.maximum((high - low) * _STEPS, least_step(axis))
    x = _spread_out(axis, PROBE_ROWS + 2)[1:-1]
    stencil = Stencil.central(axis, np.tile(x, len(steps)), steps.repeat(len(x)))
    sweep, settings = stencil.sweep()

    def conclude(values: np.ndarray) -> float | None:
        at_nodes = values.transpose(1, 0, 2).reshape(3, len(stencil.x), -1)
        slopes = stencil.slopes(*at_nodes).reshape(len(steps), -1)
        size = np.maximum(abs(slopes[1:]), abs(slopes[:-1])).sum(axis=1)
        usable = (size > 0) & (steps[1:] < steps[:-1] / 2)
        changes = abs(slopes[1:] - slopes[:-1]).sum(axis=1)
        errors = np.where(usable, changes, np.inf) / (size + ~usable)
        if may_refuse and errors.min() > _ROUGH:
            return None
        if not usable.any():
            return steps[_USUAL_STEP]
        # Of the precise steps the smallest blurs a kink least.
        precise = np.flatnonzero(errors < _PRECISE)
        return steps[precise[-1] + 1] if len(precise) else steps[errors.argmin()]

    return Trial(sweep, settings.reshape(-1, len(x)), conclude)


def _jumps(axis: Continuous, step: float) -> Trial:
    """The share of some rows' movement along the feature that their slopes do not account for.

    Between two close points a smooth curve climbs at a rate between its slopes at them.
    """
    nodes = Stencil.central(axis, _spread_out(axis, _TRACED_POINTS), step).nodes[:2]
    low, high = nodes[:, np.unique(nodes[0], return_index=True)[1]]

    def conclude(values: np.ndarray) -> float:
        at_low, at_high = values[:, : len(low)], values[:, len(low) :]
        slopes = (at_high - at_low) / (high - low)[:, None]
        rises = np.diff(at_low, axis=1)
        expected = np.array([slopes[:, :-1], slopes[:, 1:]]) * np.diff(low)[:, None]
        unexplained = abs(rises - rises.clip(expected.min(axis=0), expected.max(axis=0))).sum()
        return unexplained / abs(rises).sum() if rises.any() else 0.0

    return Trial(Sweep.along(axis, np.append(low, high)), None, conclude)


def _spread_out(axis: Continuous, count: int) -> np.ndarray:
    """Points from limit to limit, denser where the rows are."""
    knots = axis.quantiles
    return np.interp(np.linspace(0, len(knots) - 1, count), np.arange(len(knots)), knots)
