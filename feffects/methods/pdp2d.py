"""Two-way partial dependence."""

from collections.abc import Iterator
from typing import Any, Unpack

import numpy as np
import xarray as xr

from feffects.data.rows import Rows
from feffects.estimators.moments import ratio
from feffects.methods.job import Job
from feffects.methods.options import Options, shares_options
from feffects.methods.pairs import SIDES, check_cells, nearest_rows, pair_axes, pair_dataset
from feffects.methods.run import total
from feffects.models.sweep import Sweep


@shares_options("by")
def pdp2d(model: Any, X: Any, a: Any, b: Any, **options: Unpack[Options]) -> xr.Dataset:
    """Two-way partial dependence: the mean prediction with two features set together.

    Parameters
    ----------
    model
        A fitted model, or a function from a table to predictions.
    X
        The rows, in the form that the model takes.
    a, b
        Two columns, of any kind.
    **options
        The shared [options][feffects.Options].

    Returns
    -------
    xarray.Dataset
        Over the dimensions ``a`` and ``b``: ``mean``; ``interaction``, which is that surface less
        each feature's own partial dependence; and ``n``, the rows nearest each point. ``H2`` is
        the interaction's share of the surface's variance, with points weighted by their rows.

    Examples
    --------
    >>> import feffects as fe, pandas as pd
    >>> X = pd.DataFrame({"u": [0, 0, 1, 1], "v": [0, 1, 0, 1]})
    >>> fe.pdp2d(lambda X: 4 * X["u"] * X["v"], X, "u", "v")["interaction"].values
    array([[ 1., -1.],
           [-1.,  1.]])
    """
    job = Job(pdp2d, model, X, options)
    axes = pair_axes(job, a, b)
    points = [axis.grid for axis in axes]
    check_cells(axes, points)
    sweeps = [Sweep.across(axes, points), *map(Sweep.along, axes, points)]
    counts, weights = nearest_rows(job, axes, points)

    def computed() -> xr.Dataset:
        engine = job.engine(saved=len(sweeps[0]) / 4)

        def sums(rows: Rows) -> Iterator[Any]:
            yield from engine.surfaces(sweeps, rows)
            yield len(rows) if rows.weights is None else rows.weights.sum()

        block_rows = engine.surface_rows(len(sweeps[0]))
        *parts, weight = total(job, job.evaluated, sums, 4, block_rows, engine)
        both, first, second = (part / weight for part in parts)
        mean = both.reshape(*counts.shape, -1)
        shares = ratio(weights, weights.sum(), 1 / weights.size)
        interaction = mean - first[:, None] - second
        interaction -= np.tensordot(shares, interaction)
        variance = np.tensordot(shares, (mean - np.tensordot(shares, mean)) ** 2)
        variables = {
            "mean": (SIDES, mean),
            "interaction": (SIDES, interaction),
            "H2": (
                (),
                share_beyond_rounding(
                    np.tensordot(shares, interaction**2), variance, engine.rounding
                ),
            ),
            "n": (SIDES, counts.astype(np.int64)),
        }
        return pair_dataset(job, engine, axes, points, variables)

    return job.attempt(computed)


def share_beyond_rounding(part: np.ndarray, whole: np.ndarray, rounding: float) -> np.ndarray:
    """One mean square over another, or 0 where the first is only the model's rounding error."""
    return ratio(np.where(part > rounding**2, part, 0), np.maximum(whole, rounding**2))
