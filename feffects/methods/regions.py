"""Regions: rules on the other features under which a feature's effect is more uniform."""

import inspect
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import reduce
from numbers import Real
from operator import add
from typing import Any, Literal

import numpy as np
import xarray as xr

from feffects.checks import check_choice, check_count, check_kept
from feffects.data.axis import Axis
from feffects.data.rows import MemorySource, Rows
from feffects.estimators.base import Contrast, Local
from feffects.estimators.curves import Curves
from feffects.estimators.moments import ratio
from feffects.estimators.occupancy import Occupancy, count_rows
from feffects.methods.catalogue import METHODS
from feffects.methods.coverage import cover
from feffects.methods.job import Job
from feffects.methods.options import resolve, shares_options
from feffects.methods.partition import Region, Stopping, grow, splitters_of
from feffects.methods.run import Method, cuts_of, finish, total
from feffects.results.rules import as_json, as_text, meeting

# Heterogeneity below this share of the effect's own size is not worth a rule.
_NEGLIGIBLE = 0.02
_MAX_DEPTH = 6


@shares_options("by")
def regions(
    model: Any,
    X: Any,
    feature: Any,
    *,
    method: Literal["pdp", "derpdp", "ale", "rhale", "shapdp"] = "pdp",
    max_depth: int = 2,
    min_rows: int | None = None,
    min_drop: float = 0.1,
    split_on: Any = None,
    **options: Any,
) -> xr.Dataset:
    """Find rules on the other features that most reduce a feature's heterogeneity.

    Local effects are computed once, and the search makes no further prediction. Every region keeps
    the limits, bins and level weights of all the rows. The method's own options, such as ``bins``
    or ``centering``, are taken too.

    Parameters
    ----------
    model
        A fitted model, or a function from a table to predictions.
    X
        The rows, in the form that the model takes.
    feature
        The column whose effect is to be explained.
    method
        Whose heterogeneity is reduced.
    max_depth
        The most conditions in a rule.
    min_rows
        The fewest rows in a region. By default 2% of them, and at least 20.
    min_drop
        The least share of a region's heterogeneity that a split must remove.
    split_on
        The columns that rules may use. By default all the others.
    **options
        The shared [options][feffects.Options].

    Returns
    -------
    xarray.Dataset
        The method's result along a ``region`` dimension, where region 0 is all the rows, with each
        region's ``rule``, ``parent``, ``depth``, ``is_leaf`` and ``n``.

    Examples
    --------
    >>> import feffects as fe, numpy as np
    >>> X = np.random.default_rng(0).uniform(-1, 1, (1000, 3))
    >>> fe.regions(lambda X: X[:, 0] * np.sign(X[:, 2]), X, "x0")["rule"].values.tolist()
    ['all rows', 'x2 <= 0', 'x2 > 0']
    """
    check_choice("method", method, list(METHODS))
    check_count("max_depth", max_depth, 0, _MAX_DEPTH)
    if not (isinstance(min_drop, Real) and 0 <= min_drop <= 1):
        raise ValueError(f"min_drop={min_drop!r} must be a share between 0 and 1.")
    if "by" in options:
        raise TypeError("regions() has no option 'by': it finds its own groups. See split_on.")
    function, prepare = METHODS[method]
    resolve(function, options)
    defaults = inspect.signature(function).parameters
    own = {n: options.get(n, defaults[n].default) for n in inspect.signature(prepare).parameters}
    prepared = prepare(**own | ({"individual": False} if "individual" in own else {}))
    job = Job(function, model, X, options, given=own.get("shap_values") is not None)
    job.name = f"regions with {method}"
    if not job.is_single(feature):
        raise TypeError(f"regions takes one feature, not {feature!r}. Call it for each.")
    if not job.in_memory and job.options["max_rows"] is None:
        raise ValueError("regions keeps every row's local effects, so a lazy X needs max_rows=.")
    if min_rows is None:
        min_rows = max(20, job.evaluated.n_rows // 50)
    check_count("min_rows", min_rows)
    columns = job.columns(split_on, "split_on")
    (axis,) = job.axes(feature, **prepared.axes)

    effects = job.attempt(lambda: LocalEffects(job, prepared, axis))
    rows, root = effects.rows, Region(np.arange(len(effects.rows)))
    whole = effects.result(method, [root])
    spread, importance = (float((whole[name] ** 2).sum()) for name in ("spread", "importance"))
    negligible = _NEGLIGIBLE**2 * (spread + importance) + effects.rounding**2
    if spread <= negligible:
        return whole
    splitters = splitters_of(job, rows, [column for column in columns if column != axis.column])
    stopping = Stopping(max_depth, min_rows, min_drop, negligible / spread)
    return effects.result(method, grow(root, effects.contrast(), rows, splitters, stopping))


class LocalEffects:
    """One feature's local effects, kept row by row so that any region can be summarised."""

    def __init__(self, job: Job, method: Method, axis: Axis) -> None:
        (axis,), extras = cover(job, [axis]) if method.binned else ([axis], {})
        if not method.binned:
            n_values = job.evaluated.n_rows * len(axis.grid) * (job.outputs.count or 1)
            check_kept(n_values, "Pass max_rows= to search a sample.")
        assert isinstance(job.evaluated, MemorySource)
        rows, plan = job.evaluated.rows, method.plan(job, [axis])
        self.job, self.engine = job, plan.engine
        self.rows = rows.stack(list(extras.values())) if extras else rows

        def in_block(block: Rows) -> Iterator[list[Local]]:
            yield list(plan.local_effects(block))

        self.local = Local.stack(
            total(job, self.rows, in_block, 1, plan.block_rows, plan.engine)[0]
        )
        estimator = plan.estimators[0]
        self.estimator = estimator.settled(estimator.summarise(self.local, self.rows))
        self.rounding = 0.0 if plan.engine is None else plan.engine.rounding

    def contrast(self) -> Contrast:
        """Weighted for each unit of the rows' own weight, so that regions' scores add up."""
        contrast = self.estimator.contrast(self.local)
        totals = np.bincount(contrast.cell + 1, self.rows.weights, len(contrast.weights) + 1)[1:]
        return contrast._replace(weights=ratio(contrast.weights, totals[:, None]))

    def result(self, method: str, regions: Sequence[Region]) -> xr.Dataset:
        estimator, curves, sizes = self.estimator, [], []
        for region in regions:
            if isinstance(estimator, Curves) and estimator.populations:
                own = self._occupancy(region, estimator.axis.default[None])[0]
                estimator = replace(estimator, populations=(own,))
            local = self.local.take(region.members)
            summary = estimator.summarise(local, self.rows.only(region.members))
            own, size = self._occupancy(region, cuts_of(estimator, summary))
            if region.parent < 0:
                everyone = own
            curve = estimator.curve(summary.group(0), own, everyone)
            curves.append(curve | {"weight": own.shares(estimator.axis)})
            sizes.append(size)
        stacked = xr.Variable("region", np.arange(len(regions)))
        result = finish(self.job, self.engine, method, estimator, curves, {}, everyone, stacked)
        parents = [region.parent for region in regions]
        columns = {
            "rule": np.array([as_text(region.conditions) for region in regions], object),
            "parent": parents,
            "depth": [region.depth for region in regions],
            "is_leaf": ~np.isin(stacked, parents),
            "n": sizes,
            "conditions": np.array([as_json(region.conditions) for region in regions], object),
        }
        return result.assign_coords({name: ("region", values) for name, values in columns.items()})

    def _occupancy(self, region: Region, cuts: np.ndarray) -> tuple[Occupancy, int]:
        """Over all of X, even if only a sample was evaluated, and the count of those rows."""
        axis = self.estimator.axis

        def counted(rows: Rows) -> Any:
            members = np.flatnonzero(meeting(rows, region.conditions))
            return len(members) and (count_rows(rows.only(members), axis, cuts), len(members))

        moments, sizes = zip(*filter(None, self.job.source.map(counted)), strict=True)
        return Occupancy.of(axis, cuts[0], reduce(add, moments)[0]), sum(sizes)
