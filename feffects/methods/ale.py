"""Accumulated local effects."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, Literal, Unpack

import numpy as np

from feffects.data.axis import Axis, Continuous, Discrete
from feffects.data.rows import Rows
from feffects.estimators.base import Local
from feffects.estimators.slopes import Slopes
from feffects.methods.job import Job
from feffects.methods.options import Centering, Options, shares_options
from feffects.methods.run import Method, Plan, check_centering, effects
from feffects.models.engine import Engine
from feffects.models.sweep import Sweep


@shares_options()
def ale(
    model: Any,
    X: Any,
    features: Any = None,
    *,
    centering: Centering = "zero_mean",
    bins: Any = 20,
    binning: Literal["quantile", "uniform"] = "quantile",
    **options: Unpack[Options],
) -> Any:
    """Accumulated local effects: the feature's effect without leaving the data.

    Each row moves only across its own bin, or to the levels beside its own. ``mean`` adds up the
    bins' mean slopes, and ``heterogeneity`` is the variance of the slopes in each bin.

    For a nominal feature the shape depends on the order of the levels, and only the steps between
    neighbours have meaning.

    Parameters
    ----------
    model
        A fitted model, or a function from a table to predictions.
    X
        The rows, in the form that the model takes.
    features
        One column, a list of columns, or None for all.
    centering
        ``"zero_mean"``, ``"zero_integral"``, ``"zero_start"`` or None.
    bins
        A count of bins or their edges, or a mapping from feature to either.
    binning
        ``"quantile"`` for equal shares of the rows, or ``"uniform"`` for equal widths.
    **options
        The shared [options][feffects.Options].

    Returns
    -------
    xarray.Dataset or xarray.DataTree
        A Dataset for one feature, and otherwise a tree of them.

    Examples
    --------
    >>> import feffects as fe, numpy as np
    >>> X = np.random.default_rng(0).normal(size=(500, 2))
    >>> fe.ale(lambda X: 3 * X[:, 0] + X[:, 1], X, "x0", bins=4)["bin_mean"].values.round(9)
    array([3., 3., 3., 3.])
    """
    return effects(Job(ale, model, X, options), ale_method(centering, bins, binning), features)


def ale_method(centering: Centering, bins: Any, binning: str) -> Method:
    check_centering(centering)

    def plan(job: Job, axes: Sequence[Axis]) -> Plan:
        estimators = [Slopes(axis=a, centering=centering, n_groups=job.n_groups) for a in axes]
        engine = job.engine(saved=len(axes))
        return Plan(estimators, bin_slopes(engine, axes), secant_block_rows(engine, axes), engine)

    return Method(plan, {"bins": bins, "binning": binning}, binned=True)


def secant_block_rows(engine: Engine, axes: Sequence[Axis]) -> int:
    return engine.block_rows([len(ends(axis)) for axis in axes], picks=3)


def ends(axis: Axis) -> np.ndarray:
    """The points that rows move between."""
    return axis.edges if isinstance(axis, Continuous) else axis.default


def neighbours(axis: Axis, cell: np.ndarray) -> np.ndarray:
    """(pick, row): the edges of each row's bin, or its own level between the two beside it."""
    picks = cell + np.array([0, 1] if isinstance(axis, Continuous) else [-1, 0, 1])[:, None]
    if isinstance(axis, Discrete):
        picks[picks == len(axis.levels)] = -1
    picks[:, np.flatnonzero(cell < 0)] = -1
    return picks


def bin_slopes(engine: Engine, axes: Sequence[Axis]) -> Callable[[Rows], Iterator[Local]]:
    """Each row's slope across its bin, or into and out of its level."""
    sweeper = engine.sweeper([Sweep.along(axis, ends(axis)) for axis in axes])

    def local_effects(rows: Rows) -> Iterator[Local]:
        points = [axis.read(rows.column(axis.column)) for axis in axes]
        cells = [axis.cells(x, ends(axis)) for axis, x in zip(axes, points, strict=True)]
        predictions = sweeper(rows.table, list(map(neighbours, axes, cells)))
        for axis, x, cell, values in zip(axes, points, cells, predictions, strict=True):
            rise = values[:, 1] - values[:, 0]
            if isinstance(axis, Discrete):
                # No step leads into the first level or out of the last: their slopes come out 0.
                widths = np.diff(axis.positions, prepend=-np.inf, append=np.inf)[:, None]
                onward = (values[:, 2] - values[:, 1]) / widths.take(cell + 1, axis=0)
                yield Local(x, cell, rise / widths.take(cell, axis=0), onward)
            else:
                yield Local(x, cell, rise / np.diff(ends(axis)).take(cell)[:, None], x)

    return local_effects
