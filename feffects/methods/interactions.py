"""Friedman's H statistic for pairs of features."""

from collections.abc import Sequence
from typing import Any, Unpack

import numpy as np
import xarray as xr

from feffects.checks import check_count, check_kept
from feffects.data.rows import Rows
from feffects.methods.job import Job
from feffects.methods.options import Options, shares_options
from feffects.methods.pdp import pdp_method
from feffects.methods.pdp2d import share_beyond_rounding
from feffects.methods.run import datasets
from feffects.models.engine import Engine
from feffects.parallel import spans, thread_map
from feffects.results.dataset import assemble, labelled
from feffects.results.summary import unevenness


@shares_options("by", "grid", "kind", "limits", "order", max_rows=500)
def interactions(
    model: Any, X: Any, features: Any = None, *, top: int | None = None, **options: Unpack[Options]
) -> xr.Dataset:
    """Friedman's statistic: how much of each pair's joint effect their own effects leave out.

    ``H2 = sum((PD_ab - PD_a - PD_b) ** 2) / sum(PD_ab ** 2)``, over the rows, with each partial
    dependence centred. It is a share, and not the heterogeneity score ``H`` of the other methods.
    The cost grows with the square of the rows, so by default 500 are used.

    Parameters
    ----------
    model
        A fitted model, or a function from a table to predictions.
    X
        The rows, in the form that the model takes.
    features
        The columns to pair up, or None for all.
    top
        Score only this many features: those whose PDP has the most heterogeneity. The rest get
        NaN.
    **options
        The shared [options][feffects.Options].

    Returns
    -------
    xarray.Dataset
        Over ``feature`` and ``other``: ``H2``, and ``strength``, the root mean square of its
        numerator in the model's units. ``H2_total`` sets each feature against all the rest.

    Examples
    --------
    >>> import feffects as fe, pandas as pd
    >>> X = pd.DataFrame({"u": [-1, -1, 1, 1], "v": [-1, 1, -1, 1], "w": [0, 1, 2, 4]})
    >>> scores = fe.interactions(lambda X: X["u"] * X["v"] + X["w"], X)
    >>> scores["H2"].sel(feature="u").values
    array([nan,  1.,  0.])
    """
    job = Job(interactions, model, X, options)
    columns = job.columns(features)
    if top is not None:
        check_count("top", top, 2)
    if not job.in_memory and job.options["max_rows"] is None:
        raise ValueError(
            "interactions blends every row with every other: a lazy X needs max_rows=."
        )
    rows = job.evaluated.take(np.arange(job.evaluated.n_rows))

    def computed() -> xr.Dataset:
        scored = np.arange(len(columns))
        if top is not None and top < len(columns):
            scored = np.sort(
                np.argsort(-_heterogeneity(job, features, columns), kind="stable")[:top]
            )
        first, second = np.triu_indices(len(scored), 1)
        check_kept(len(first) * len(rows) * (job.outputs.count or 1), "Pass top= or max_rows=.")
        alone = np.take(columns, scored)[:, None] == np.arange(len(job.header.names))
        sets = [alone, ~alone, alone[first] | alone[second], np.ones_like(alone[:1])]
        engine = job.engine(saved=len(rows) * len(scored) / 4)
        own, rest, joint, whole = _centred_dependence(job, engine, rows, sets)

        def mean_square(values: np.ndarray) -> np.ndarray:
            return np.tensordot(rows.shares, values**2, 1)

        def by_pair(values: np.ndarray) -> np.ndarray:
            matrix = np.full((len(columns), len(columns), values.shape[-1]), np.nan)
            matrix[scored[first], scored[second]] = matrix[scored[second], scored[first]] = values
            return matrix

        excess = mean_square(joint - own[:, first] - own[:, second])
        shares = share_beyond_rounding(excess, mean_square(joint), engine.rounding)
        totals = np.full((len(columns), own.shape[-1]), np.nan)
        left_out = mean_square(whole - own - rest)
        totals[scored] = share_beyond_rounding(left_out, mean_square(whole), engine.rounding)
        dims, names = ("feature", "other"), [job.header.names[column] for column in columns]
        variables = {
            "H2": (dims, by_pair(shares)),
            "strength": (dims, by_pair(np.sqrt(excess) * (shares > 0))),
            "H2_total": (dims[:1], totals),
        }
        coords = {dim: labelled(dim, names) for dim in dims} | {"method": job.name}
        return assemble(variables, coords, job.outputs.labels, job.attrs(engine))

    return job.attempt(computed)


def _heterogeneity(job: Job, features: Any, columns: Sequence[int]) -> np.ndarray:
    """A feature interacts with nothing unless its ICE curves differ in shape."""
    axes = job.axes(features)
    results = datasets(job, pdp_method(None, False), axes)
    spread = {a.column: unevenness(r) for a, r in zip(axes, results, strict=True)}
    return np.array([spread.get(column, 0.0) for column in columns])


def _centred_dependence(
    job: Job, engine: Engine, rows: Rows, sets: Sequence[np.ndarray]
) -> list[np.ndarray]:
    """For each array of sets of columns: (row, set, output)."""
    members, places = np.unique(np.vstack(sets), axis=0, return_inverse=True)
    table, parts = rows.table, []

    def computed(span: slice) -> np.ndarray:
        return engine.dependence(table, rows, members[span])

    with job.progress(len(members)) as progress:
        for part in thread_map(computed, spans(len(members), engine.sets_at_once), engine.threads):
            parts.append(part - np.tensordot(rows.shares, part, 1))
            progress.advance(part.shape[1])
    values = np.concatenate(parts, axis=1)[:, places.ravel()]
    return np.split(values, np.cumsum([len(each) for each in sets])[:-1], axis=1)
