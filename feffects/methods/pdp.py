"""Partial dependence and individual conditional expectation."""

from collections.abc import Iterator, Sequence
from typing import Any, Unpack

from feffects.checks import check_kept
from feffects.data.axis import Axis, Continuous
from feffects.data.rows import Rows
from feffects.estimators.base import Local
from feffects.estimators.curves import FEWER_CURVES, Curves, evaluated_points
from feffects.estimators.occupancy import Occupancy, occupancies
from feffects.methods.job import Job
from feffects.methods.options import Centering, Options, shares_options
from feffects.methods.run import Method, Plan, check_centering, effects
from feffects.models.sweep import Sweep


@shares_options()
def pdp(
    model: Any,
    X: Any,
    features: Any = None,
    *,
    centering: Centering = None,
    individual: int | bool = 100,
    **options: Unpack[Options],
) -> Any:
    """Partial dependence: the mean prediction when every row's feature is set to one value.

    Row i's own curve, ICE_i(x), is its prediction with the feature set to x. ``mean`` is the mean
    of these curves, and ``heterogeneity`` their variance once each has lost its own level.

    Parameters
    ----------
    model
        A fitted model, or a function from a table to predictions.
    X
        The rows, in the form that the model takes.
    features
        One column, a list of columns, or None for all.
    centering
        None, ``"zero_integral"``, ``"zero_mean"``, or ``"zero_start"``, which gives c-ICE.
    individual
        How many rows' curves to keep as ``ice``: a count, True for all or False for none.
    **options
        The shared [options][feffects.Options].

    Returns
    -------
    xarray.Dataset or xarray.DataTree
        A Dataset for one feature, and otherwise a tree of them.

    Examples
    --------
    >>> import feffects as fe, pandas as pd
    >>> X = pd.DataFrame({"rooms": [1, 2, 3, 3], "area": [1.0, 3.0, 1.0, 3.0]})
    >>> effect = fe.pdp(lambda X: X["rooms"] * X["area"], X, "rooms")
    >>> effect["mean"].values, effect["H"].values
    (array([2., 4., 6.]), array(0.6875))
    """
    return effects(Job(pdp, model, X, options), pdp_method(centering, individual), features)


def pdp_method(centering: Centering, individual: int | bool) -> Method:
    check_centering(centering)

    def plan(job: Job, axes: Sequence[Axis]) -> Plan:
        estimators = curve_estimators(job, axes, centering, individual, of_slopes=False)
        sweeps = [Sweep.along(each.axis, each.points) for each in estimators]
        engine = job.engine(saved=sum(map(len, sweeps)) / 2)
        sweeper = engine.sweeper(sweeps)

        def local_effects(rows: Rows) -> Iterator[Local]:
            return (Local(None, None, ice) for ice in sweeper(rows.table, [None] * len(sweeps)))

        return Plan(estimators, local_effects, engine.block_rows(list(map(len, sweeps))), engine)

    return Method(plan, {}, binned=False)


def curve_estimators(
    job: Job, axes: Sequence[Axis], centering: Centering, individual: int | bool, of_slopes: bool
) -> list[Curves]:
    kept = job.individuals(individual)
    n_points = sum(len(axis.grid) for axis in axes)
    check_kept(len(kept) * n_points * (job.outputs.count or 1), FEWER_CURVES)

    populations = {}
    if centering == "zero_mean":
        continuous = [axis for axis in axes if isinstance(axis, Continuous)]
        cuts = [axis.default[None].repeat(job.n_groups, axis=0) for axis in continuous]
        counted = occupancies(job.source, continuous, cuts, job.column_threads)
        populations = {
            axis.column: tuple(
                Occupancy.of(axis, axis.default, own[g]) for g in range(job.n_groups)
            )
            for axis, own in zip(continuous, counted, strict=True)
        }
    return [
        Curves(
            axis=axis,
            centering=centering,
            n_groups=job.n_groups,
            kept_rows=kept,
            points=evaluated_points(axis, missing=axis.n_missing > 0 and not of_slopes),
            of_slopes=of_slopes,
            populations=populations.get(axis.column, ()),
        )
        for axis in axes
    ]
