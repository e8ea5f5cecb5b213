"""Robust and heterogeneity-aware accumulated local effects."""

from collections.abc import Iterator, Sequence
from typing import Any, Literal, Unpack

import numpy as np

from feffects.data.axis import Axis, Continuous
from feffects.data.rows import Rows
from feffects.estimators.base import Local
from feffects.estimators.binned import check_merging
from feffects.estimators.slopes import Slopes
from feffects.methods.ale import bin_slopes, secant_block_rows
from feffects.methods.job import Job
from feffects.methods.options import Centering, Options, shares_options
from feffects.methods.run import Method, Plan, check_centering, effects
from feffects.models.derivatives import Differentiator, exact_slopes
from feffects.models.model import per_cell

_REFUSED = {"nominal": "Its levels have no neighbours to merge with. Use ale or pdp."}


@shares_options()
def rhale(
    model: Any,
    X: Any,
    features: Any = None,
    *,
    centering: Centering = "zero_mean",
    bins: Any = 50,
    binning: Literal["quantile", "uniform"] = "quantile",
    merge: Literal["dp", "greedy"] | None = "dp",
    min_rows: int = 10,
    jacobian: Any = None,
    derivative: Literal["auto", "central", "secant"] = "auto",
    **options: Unpack[Options],
) -> Any:
    """ALE from each row's own derivative, in bins that merge where the slope is steady.

    Merging minimises the sum over bins of ``variance * width * (1 + ln(N) / n)``.

    Parameters
    ----------
    model
        A fitted model, or a function from a table to predictions.
    X
        The rows, in the form that the model takes.
    features
        One column, a list of columns, or None for all that are not nominal.
    centering
        ``"zero_mean"``, ``"zero_integral"``, ``"zero_start"`` or None.
    bins
        A count of candidate bins or their edges, or a mapping from feature to either.
    binning
        ``"quantile"`` for equal shares of the rows, or ``"uniform"`` for equal widths.
    merge
        ``"dp"`` for the exact minimum, ``"greedy"`` for one pass, or None to keep the candidates.
    min_rows
        The fewest slopes in a merged bin.
    jacobian
        The derivatives at X, shaped (row, column) or (row, column, output), or a function from a
        table to them.
    derivative
        ``"central"`` takes small differences. ``"secant"`` takes the slope across the row's
        candidate bin, which suits trees. ``"auto"`` chooses for each feature, and uses autograd
        for a torch module.
    **options
        The shared [options][feffects.Options].

    Returns
    -------
    xarray.Dataset or xarray.DataTree
        A Dataset for one feature, and otherwise a tree of them.

    Examples
    --------
    >>> import feffects as fe, numpy as np
    >>> X = np.linspace(-1, 1, 1000)[:, None]
    >>> effect = fe.rhale(lambda X: abs(X[:, 0]), X, "x0")
    >>> effect["bin_mean"].values.round(6)
    array([-1.,  1.])
    """
    method = rhale_method(centering, bins, binning, merge, min_rows, jacobian, derivative)
    return effects(Job(rhale, model, X, options), method, features)


def rhale_method(
    centering: Centering,
    bins: Any,
    binning: str,
    merge: str | None,
    min_rows: int,
    jacobian: Any,
    derivative: str,
) -> Method:
    check_centering(centering)
    check_merging(merge, min_rows)

    def plan(job: Job, axes: Sequence[Axis]) -> Plan:
        given = jacobian
        if given is not None and not callable(given):
            given = per_cell("jacobian", given, job.header, job.source.length)
        by_differences = exact_slopes(job.model, given, derivative) is None
        engine = job.engine(saved=len(axes) * by_differences)
        continuous = [axis for axis in axes if isinstance(axis, Continuous)]
        slopes = Differentiator(engine, continuous, given, derivative, job.probe)
        at_rows = [axis for axis in continuous if slopes.attrs(axis)["derivative"] != "secant"]
        across_bins = [axis for axis in axes if axis not in at_rows]
        secants = bin_slopes(engine, across_bins)

        def own_slopes(rows: Rows) -> Iterator[Local]:
            points = [axis.read(rows.column(axis.column)) for axis in at_rows]
            cells = [axis.cells(x, axis.edges) for axis, x in zip(at_rows, points, strict=True)]
            inside = [np.where(cell < 0, np.nan, x) for cell, x in zip(cells, points, strict=True)]
            yield from map(Local, points, cells, slopes.at_rows(at_rows, rows, inside), points)

        def local_effects(rows: Rows) -> Iterator[Local]:
            own, across = own_slopes(rows), secants(rows)
            return (next(own if axis in at_rows else across) for axis in axes)

        estimators = [
            Slopes(
                axis=axis,
                centering=centering,
                n_groups=job.n_groups,
                attrs=slopes.attrs(axis),
                merge=merge,
                min_rows=min_rows,
                detrended=isinstance(axis, Continuous),
            )
            for axis in axes
        ]
        return Plan(estimators, local_effects, secant_block_rows(engine, axes), engine)

    axes = {"refused": _REFUSED, "bins": bins, "binning": binning, "default_bins": 50}
    return Method(plan, axes, binned=True)
