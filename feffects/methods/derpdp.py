"""The derivative of partial dependence."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any, Literal, Unpack

from feffects.data.rows import Rows
from feffects.estimators.base import Local
from feffects.methods.job import Job
from feffects.methods.options import Centering, Options, shares_options
from feffects.methods.pdp import curve_estimators
from feffects.methods.run import Method, Plan, check_centering, effects
from feffects.models.derivatives import Differentiator, Gradient, exact_slopes
from feffects.models.stencil import Stencil
from feffects.models.sweep import Sweep

_REFUSED = {
    "ordinal": "It has no values between its levels. Use pdp, or pass kind='continuous'.",
    "nominal": "Labels have no slope. Use pdp.",
}


@shares_options()
def derpdp(
    model: Any,
    X: Any,
    features: Any = None,
    *,
    centering: Centering = None,
    individual: int | bool = 100,
    jacobian: Callable[[Any], Any] | None = None,
    derivative: Literal["auto", "central", "secant"] = "auto",
    **options: Unpack[Options],
) -> Any:
    """The slope of partial dependence, for continuous features.

    ``mean`` and ``heterogeneity`` are the mean and the variance over rows of the slope of each
    row's ICE curve.

    Parameters
    ----------
    model
        A fitted model, or a function from a table to predictions.
    X
        The rows, in the form that the model takes.
    features
        One column, a list of columns, or None for all the continuous ones.
    centering
        None, ``"zero_integral"``, ``"zero_mean"`` or ``"zero_start"``.
    individual
        How many rows' slopes to keep as ``ice``: a count, True for all or False for none.
    jacobian
        A function from a table to its derivatives, shaped (row, column) or (row, column, output).
    derivative
        ``"central"`` takes small differences. ``"secant"`` takes the slope across one spacing of
        the grid, which suits trees. ``"auto"`` chooses for each feature, and uses autograd for a
        torch module.
    **options
        The shared [options][feffects.Options].

    Returns
    -------
    xarray.Dataset or xarray.DataTree
        A Dataset for one feature, and otherwise a tree of them.

    Examples
    --------
    >>> import feffects as fe, numpy as np
    >>> X = np.random.default_rng(0).uniform(0, 3, (500, 2))
    >>> fe.derpdp(lambda X: X[:, 0] ** 2 + X[:, 1], X, "x0", grid=[1, 2])["mean"].values.round(6)
    array([2., 4.])
    """
    method = derpdp_method(centering, individual, jacobian, derivative)
    return effects(Job(derpdp, model, X, options), method, features)


def derpdp_method(
    centering: Centering, individual: int | bool, jacobian: Any, derivative: str
) -> Method:
    check_centering(centering)
    if jacobian is not None and not callable(jacobian):
        raise TypeError(
            f"jacobian is a {type(jacobian).__name__}, but derpdp needs a function: it takes "
            "slopes away from the rows' own values. Only rhale can use an array."
        )

    def plan(job: Job, axes: Sequence[Any]) -> Plan:
        estimators = curve_estimators(job, axes, centering, individual, of_slopes=True)
        costs = [len(each.points) for each in estimators]
        by_differences = exact_slopes(job.model, jacobian, derivative) is None
        engine = job.engine(saved=sum(costs) / 2 * by_differences)
        slopes = Differentiator(engine, axes, jacobian, derivative, job.probe)
        estimators = [replace(each, attrs=slopes.attrs(each.axis)) for each in estimators]

        if slopes.exact is not None:
            sweepers = [
                Gradient(engine, slopes.exact, each.axis.column).sweeper(
                    [Sweep.along(each.axis, each.points)]
                )
                for each in estimators
            ]

            def given_slopes(rows: Rows) -> Iterator[Local]:
                return (Local(None, None, next(own(rows.table, [None]))) for own in sweepers)

            return Plan(estimators, given_slopes, engine.block_rows(costs), engine)

        stencils = [
            Stencil.secant(axis, each.points)
            if (step := slopes.steps[axis.column]) is None
            else Stencil.central(axis, each.points, step)
            for axis, each in zip(axes, estimators, strict=True)
        ]
        sweeps, settings = zip(*(stencil.sweep(shared=True) for stencil in stencils), strict=True)
        sweeper = engine.sweeper(sweeps)

        def differences(rows: Rows) -> Iterator[Local]:
            curves = sweeper(rows.table, [None] * len(sweeps))
            for stencil, nodes, ice in zip(stencils, settings, curves, strict=True):
                yield Local(None, None, stencil.slopes(*(ice[:, node] for node in nodes)))

        return Plan(estimators, differences, engine.block_rows(list(map(len, sweeps))), engine)

    return Method(plan, {"refused": _REFUSED}, binned=False)
