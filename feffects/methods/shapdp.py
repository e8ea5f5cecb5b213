"""Shapley dependence."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, Literal, Unpack

import numpy as np

from feffects.checks import check_choice, check_count
from feffects.data.axis import Axis, Continuous
from feffects.data.inputs import is_lazy
from feffects.data.rows import Rows
from feffects.estimators.base import Local
from feffects.estimators.binned import check_merging
from feffects.estimators.contributions import Contributions
from feffects.methods.ale import ends
from feffects.methods.job import Job
from feffects.methods.options import Centering, Options, shares_options
from feffects.methods.run import Method, Plan, check_centering, effects
from feffects.models.model import checked, per_cell

_GIVEN_ROWS_AT_ONCE = 2**14


@shares_options(max_rows=1000)
def shapdp(
    model: Any,
    X: Any,
    features: Any = None,
    *,
    centering: Centering = None,
    individual: int | bool = 1000,
    bins: Any = 20,
    binning: Literal["quantile", "uniform"] = "quantile",
    merge: Literal["dp", "greedy"] | None = None,
    min_rows: int = 10,
    background: Any = 100,
    permutations: int | Literal["exact"] = 2,
    shap_values: Any = None,
    **options: Unpack[Options],
) -> Any:
    """Shapley dependence: each row's interventional Shapley value against its feature.

    ``mean`` and ``heterogeneity`` are the mean and the variance of the values in each bin or at
    each level. The values are exact for tree models whose output is a sum of leaves and for up to
    6 columns, and are sampled otherwise. By default 1,000 rows are explained.

    Parameters
    ----------
    model
        A fitted model, or a function from a table to predictions. May be None with `shap_values`.
    X
        The rows, in the form that the model takes.
    features
        One column, a list of columns, or None for all.
    centering
        None, ``"zero_integral"``, ``"zero_mean"`` or ``"zero_start"``.
    individual
        How many rows to keep as ``shap`` and ``x``: a count, True for all or False for none.
    bins
        A count of bins or their edges, or a mapping from feature to either.
    binning
        ``"quantile"`` for equal shares of the rows, or ``"uniform"`` for equal widths.
    merge
        ``"dp"`` or ``"greedy"`` merges a continuous feature's bins as `rhale` does.
    min_rows
        The fewest rows in a merged bin.
    background
        What rows are compared with: a count of rows to draw from X, a table, or None for all of X.
    permutations
        Random orders for each background row, each also reversed, or ``"exact"``.
    shap_values
        Ready values for every row of X: an array or a ``shap.Explanation``.
    **options
        The shared [options][feffects.Options].

    Returns
    -------
    xarray.Dataset or xarray.DataTree
        A Dataset for one feature, and otherwise a tree of them.

    Examples
    --------
    >>> import feffects as fe, pandas as pd
    >>> X = pd.DataFrame({"rooms": [1, 2, 3, 2], "area": [1.0, 3.0, 1.0, 3.0]})
    >>> fe.shapdp(lambda X: 10 * X["rooms"] + X["area"], X, "rooms")["mean"].values
    array([-10.,   0.,  10.])
    """
    method = shapdp_method(
        centering, individual, bins, binning, merge, min_rows, background, permutations, shap_values
    )
    return effects(Job(shapdp, model, X, options, given=shap_values is not None), method, features)


def shapdp_method(
    centering: Centering,
    individual: int | bool,
    bins: Any,
    binning: str,
    merge: str | None,
    min_rows: int,
    background: Any,
    permutations: int | str,
    shap_values: Any,
) -> Method:
    check_centering(centering)
    check_merging(merge, min_rows)
    if isinstance(permutations, str):
        check_choice("permutations", permutations, ["exact"])
    else:
        check_count("permutations", permutations)

    def plan(job: Job, axes: Sequence[Axis]) -> Plan:
        columns, kept = [axis.column for axis in axes], job.individuals(individual)
        if shap_values is None:
            others, engine = _background(job, background), job.engine()
            explain, kind, block_rows = engine.explainer(others, columns, permutations, job.seed)
        else:
            engine, explain = None, _reader(job, shap_values, columns)
            kind, block_rows = "given", _GIVEN_ROWS_AT_ONCE

        def local_effects(rows: Rows) -> Iterator[Local]:
            for axis, values in zip(axes, explain(rows).swapaxes(0, 1), strict=True):
                x = axis.read(rows.column(axis.column))
                yield Local(x, axis.cells(x, ends(axis)), values)

        estimators = [
            Contributions(
                axis=axis,
                centering=centering,
                n_groups=job.n_groups,
                kept_rows=kept,
                attrs={"shapley": kind},
                merge=merge if isinstance(axis, Continuous) else None,
                min_rows=min_rows,
            )
            for axis in axes
        ]
        return Plan(estimators, local_effects, block_rows, engine)

    return Method(plan, {"bins": bins, "binning": binning}, binned=True)


def _background(job: Job, background: Any) -> Rows:
    if background is None:
        if not job.in_memory:
            raise ValueError(
                "background=None would gather all of a lazy X in one place. Give a count of rows."
            )
        background = job.source.n_rows
    if np.isscalar(background):
        return job.source.sample(check_count("background", background), job.seed, "background").rows
    try:
        table = job.header.conform(background.compute() if is_lazy(background) else background)
    except (TypeError, ValueError) as error:
        raise ValueError(f"background must be a table like X, but {error}.") from None
    if not len(table):
        raise ValueError("background has no rows.")
    return Rows(table, np.arange(len(table)))


def _reader(job: Job, given: Any, columns: list[int]) -> Callable[[Rows], np.ndarray]:
    """Looks up the ready values of some rows."""
    outputs = getattr(given, "output_names", None)
    if isinstance(given, list) and np.ndim(given[0]) == 2:  # One array for each class.
        given = np.stack(given, axis=2)
    values = per_cell("shap_values", given, job.header, job.source.length)
    named = np.ndim(outputs) == 1 and len(outputs) == values.shape[2]  # type: ignore[arg-type]
    job.outputs.pick(values[:0], outputs if named else None)
    picker = job.outputs

    def read(rows: Rows) -> np.ndarray:
        own = values[rows.positions[:, None], columns].astype(np.float64)
        return checked(picker.pick(own, change=True), "shap_values")

    return read
