"""Everything that the report says, worked out with the public functions."""

import inspect
from collections.abc import Callable, Hashable
from functools import cached_property
from typing import Any

import numpy as np
import xarray as xr

from feffects.data.axis import Axis
from feffects.data.rows import Rows
from feffects.methods.catalogue import METHODS
from feffects.methods.interactions import interactions
from feffects.methods.job import Job
from feffects.methods.pdp2d import pdp2d
from feffects.methods.regions import regions
from feffects.models.engine import Engine
from feffects.models.model import Model
from feffects.results.labels import storable_name
from feffects.results.rules import conditions_of, meeting
from feffects.results.summary import ranked, strength, unevenness
from feffects.results.tree import as_tree, features_of

TRACED_ROWS = 1000
PAIRED_ROWS = 300
SURFACE_ROWS = 1000
_PAIRED_FEATURES = 8
_SEARCHED_FEATURES = 4
_PAIRS = 3
# Shares of the model's variance below which a region or a pair is not worth the reader's time.
_LEAST_GAIN = 0.001
_LEAST_PAIR = 0.0005


class Study:
    def __init__(
        self, job: Job, model: Any, X: Any, features: Any, method: str, top: int | None
    ) -> None:
        self.job, self.model, self.X, self.method = job, model, X, method
        self.features = (
            None if features is None else [job.header.names[j] for j in job.columns(features)]
        )
        self.rows: Rows = job.evaluated.take(np.arange(job.evaluated.n_rows))
        self.tree = self.call(METHODS[method][0], self.features)
        self.names: dict[Hashable, Hashable] = {storable_name(n): n for n in job.header.names}
        self.effects = ranked(self._with_missing(self.tree))
        if not self.effects:
            raise ValueError(f"{method} can explain no feature of X: {self.tree.attrs['skipped']}")
        self.explained = [self.names[name] for name in self.effects]
        self.shown = self.explained[:top]
        # Also of the features that the method skips, since the headline counts those too.
        self.axes = {axis.name: axis for axis in job.axes(self.features, bins=20)}
        self.by_spread = sorted(self.explained, key=lambda n: -unevenness(self.effect(n)))
        self.predictions = self.predicted(job.model)
        self.variance = self.variance_of(self.predictions)

    def call(self, function: Callable[..., Any], *features: Any, **own: Any) -> Any:
        """One of the public functions, with those of the user's options that it takes."""
        takes = inspect.signature(function).parameters
        options = {name: value for name, value in self.job.options.items() if name in takes}
        if "shapdp" in (function.__name__, own.get("method")):
            options["max_rows"] = self.at_most(1000)
        return function(self.model, self.X, *features, **options | own)

    def at_most(self, count: int) -> int:
        return min(count, self.job.evaluated.n_rows)

    def effect(self, name: Hashable) -> xr.Dataset:
        return self.effects[storable_name(name)]

    def by_method(self, method: str, **own: Any) -> dict[Hashable, xr.Dataset]:
        """For the features that have a tenth of the strongest one's effect, or more."""
        least = max(map(strength, self.effects.values())) / 10
        names = [name for name in self.explained if strength(self.effect(name)) >= least]
        tree = self.call(METHODS[method][0], names, **own)
        return {name: tree.fe[name] for name in names}

    def _with_missing(self, tree: xr.DataTree) -> xr.DataTree:
        """ALE cannot step to a missing value, so the PDP lends it that effect."""
        effects = features_of(tree)
        gappy = [self.names[name] for name, own in effects.items() if own.attrs["n_missing"]]
        if not gappy or self.method not in ("ale", "rhale"):
            return tree
        lent = self.call(METHODS["pdp"][0], gappy, centering="zero_mean", individual=False)
        for name, own in features_of(lent).items():
            borrowed = {key: own.variables[key] for key in ("missing", "missingness")}
            effects[name] = effects[name].assign(borrowed)
        return as_tree(effects.values(), {})

    def predicted(self, model: Model) -> np.ndarray:
        return self.job.attempt(lambda: Engine(model, self.job.header, 1).predict(self.rows.table))

    def variance_of(self, values: np.ndarray) -> float:
        """Summed over the outputs."""
        shares, values = self.rows.shares, values - values[0]  # So that a constant gives 0.
        return float((shares @ (values - shares @ values) ** 2).sum())

    def points(self, name: Hashable) -> np.ndarray:
        axis = self.axes[name]
        return axis.read(self.rows.column(axis.column))

    @cached_property
    def level_method(self) -> str:
        """The method whose curves add up to a prediction, which DerPDP's slopes do not."""
        return "pdp" if self.method == "derpdp" else self.method

    @cached_property
    def curves(self) -> dict[Hashable, np.ndarray]:
        """Each feature's average effect at each row's own value."""
        effects = dict(self.effects) if self.level_method == self.method else {}
        # The PDP stands in for the features that the method cannot take.
        if others := [name for name in self.axes if storable_name(name) not in effects]:
            effects |= features_of(self.call(METHODS["pdp"][0], others, individual=False))
        return {
            name: at_rows(effects[storable_name(name)], axis, self.points(name))
            for name, axis in self.axes.items()
        }

    @cached_property
    def residual(self) -> np.ndarray:
        return self.predictions - sum(self.curves.values())

    def share_explained(self, residual: np.ndarray) -> float:
        return 1 - self.variance_of(residual) / self.variance if self.variance else 1.0

    @cached_property
    def regional(self) -> tuple[dict[Hashable, xr.Dataset], float]:
        """The regions worth knowing, and the share of the variance explained with them.

        A feature's regions count only for what they add to those already taken, since one
        interaction shows in both of its features.
        """
        found, changes = {}, {}
        for name in self.by_spread[:_SEARCHED_FEATURES]:
            result = self.call(regions, name, method=self.level_method, centering="zero_mean")
            if result.sizes["region"] > 1:
                found[name], changes[name] = result, self._regional_change(name, result)
        residual, kept = self.residual, {}
        while changes:
            shares = {name: self.share_explained(residual - own) for name, own in changes.items()}
            best = max(shares, key=shares.__getitem__)
            if shares[best] < self.share_explained(residual) + _LEAST_GAIN:
                break
            residual, kept[best] = residual - changes.pop(best), found[best]
        return kept, self.share_explained(residual)

    @cached_property
    def interactions(self) -> xr.Dataset | None:
        names = self.by_spread[:_PAIRED_FEATURES]
        if len(names) < 2:
            return None
        return self.call(interactions, names, max_rows=self.at_most(PAIRED_ROWS))

    @cached_property
    def pairs(self) -> list[tuple[xr.Dataset, xr.Dataset]]:
        """The strongest pairs: each one's scores and its two-way effect."""
        scores = self.interactions
        if scores is None:
            return []
        squares = np.atleast_3d(scores["strength"].values ** 2).sum(axis=2)
        candidates = sorted(
            zip(*np.triu_indices(len(squares), 1), strict=True), key=lambda at: -squares[at]
        )
        pairs = []
        for a, b in candidates[:_PAIRS]:
            names = self.by_spread[a], self.by_spread[b]
            cells = np.prod([len(self.axes[name].default) for name in names])
            if squares[a, b] > _LEAST_PAIR * self.variance and cells <= 5000:
                surface = self.call(pdp2d, *names, max_rows=self.at_most(SURFACE_ROWS))
                pairs.append((scores.isel(feature=a, other=b), surface))
        return pairs

    def _regional_change(self, name: Hashable, result: xr.Dataset) -> np.ndarray:
        """At each row, its own region's curve less the global one, each level within the region."""
        change, points = np.zeros_like(self.predictions), self.points(name)
        for leaf in np.flatnonzero(result["is_leaf"].values).tolist():
            inside = meeting(self.rows, conditions_of(result, leaf))
            if inside.any():
                own = at_rows(result.isel(region=leaf), self.axes[name], points[inside])
                own = own - self.curves[name][inside]
                if "missing" not in result:  # Then a region has nothing new to say of those rows.
                    own[np.isnan(points[inside])] = 0
                change[inside] = own - np.average(own, axis=0, weights=self.rows.shares[inside])
        return change


def at_rows(effect: xr.Dataset, axis: Axis, points: np.ndarray) -> np.ndarray:
    """A curve at the rows' own points, flat beyond its ends and bridging any gap: (row, output)."""
    means = effect["mean"].values.reshape(len(axis.grid), -1)
    values = np.zeros((len(points), means.shape[1]))
    known = np.flatnonzero(~np.isnan(means[:, 0]))
    for output, mean in enumerate(means.T if len(known) else []):
        values[:, output] = np.interp(points, axis.grid[known], mean[known])
    missing = np.isnan(points)
    if missing.any():
        usual = np.nan_to_num(effect["weight"].values @ np.nan_to_num(means))
        own = effect["missing"].values if "missing" in effect else usual
        values[missing] = np.where(np.isnan(own), usual, own)
    return values
