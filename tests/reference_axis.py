"""Kinds, levels, limits and points of a feature, for the reference implementation."""

import itertools

import numpy as np
import pandas as pd
from pandas.api import types


def quantile(values, weights, numerator, denominator):
    """The smallest value with at least numerator / denominator of the weight at or below it."""
    needed = weights.sum() * numerator * (1 - 1e-12)
    return next(v for v in np.sort(values) if weights[values <= v].sum() * denominator >= needed)


def infer_kind(column):
    if isinstance(column.dtype, pd.CategoricalDtype):
        return "ordinal" if column.cat.ordered else "nominal"
    if types.is_bool_dtype(column):
        return "ordinal"
    if not types.is_numeric_dtype(column):
        return "nominal"
    values = column.dropna().to_numpy(float)
    count = len(set(values))
    if all(value.is_integer() for value in values):
        return "ordinal" if count <= 32 else "continuous"
    return "ordinal" if count <= 10 and count <= len(values) / 2 else "continuous"


def default_limits(values):
    distinct = np.unique(values[np.isfinite(values)])
    low, high = (quantile(distinct, np.ones(len(distinct)), k, 100) for k in (1, 99))
    if len(distinct) >= 10:
        low, high = max(low, distinct[1]), min(high, distinct[-2])
    return (
        low if low - distinct[0] > high - low else distinct[0],
        high if distinct[-1] - high > high - low else distinct[-1],
    )


def default_order(column):
    observed = set(column.dropna())
    if isinstance(column.dtype, pd.CategoricalDtype):
        return [level for level in column.cat.categories if level in observed]
    return sorted(observed)


def distance(column, first, second):
    """Total variation or Kolmogorov-Smirnov distance between two sets of rows."""
    one, other = column[first].dropna(), column[second].dropna()
    levels = default_order(column)
    gaps = np.array([(one == level).mean() - (other == level).mean() for level in levels])
    return np.abs(gaps).sum() / 2 if infer_kind(column) == "nominal" else abs(gaps.cumsum()).max()


def similarity_order(X, name):
    levels = default_order(X[name])
    others = [X[c] for c in X.columns if c != name]
    squares = np.square(
        [
            [sum(distance(c, X[name] == s, X[name] == t) for c in others) for t in levels]
            for s in levels
        ]
    )
    centring = np.eye(len(levels)) - 1 / len(levels)
    ranks = np.argsort(np.linalg.eigh(-centring @ squares @ centring / 2)[1][:, -1])
    return [levels[k] for k in (ranks if ranks[0] < ranks[-1] else ranks[::-1])]


class Feature:
    """One column as numbers: its own values if continuous, else the positions of its levels."""

    def __init__(self, X, name, *, weights=None, kind=None, limits=None, order=None, grid=None):
        self.X, self.name = X, name
        self.w = np.ones(len(X)) if weights is None else np.asarray(weights, float)
        self.kind = kind or infer_kind(X[name][self.w > 0])
        if self.kind == "continuous":
            self._lay_out_interval(limits, grid)
        else:
            self._lay_out_levels(order, grid)

    def _select(self, inside):
        self.inside = inside & (self.w > 0)
        self.x_in, self.w_in = self.x[self.inside], self.w[self.inside]

    def _lay_out_interval(self, limits, grid):
        self.x = self.X[self.name].to_numpy(float, na_value=np.nan)
        finite = self.x[np.isfinite(self.x) & (self.w > 0)]
        if limits is None:
            limits = [*default_limits(finite), *(grid if np.ndim(grid) else [])]
        elif limits == "full":
            limits = finite
        self.a, self.b = min(limits), max(limits)
        self._select((self.a <= self.x) & (self.x <= self.b))
        self.reference = np.linspace(self.a, self.b, 30)
        self.reference_weights = np.full(30, 1 / 30)
        points = set(self.reference)
        for low, high in itertools.pairwise(self.reference):
            held = ((low < self.x_in) | (low == self.a)) & (self.x_in <= high)
            if self.w_in[held].sum() > self.w_in.sum() / 5:
                quantiles = [quantile(self.x_in, self.w_in, k, 20) for k in range(1, 20)]
                points |= {q for q in quantiles if low < q < high}
        self.points = self.default = np.array(sorted(points))
        if grid is not None:
            values = grid if np.ndim(grid) else np.linspace(self.a, self.b, grid)
            self.points = np.array(values, float)

    def _lay_out_levels(self, order, grid):
        column = self.X[self.name]
        if order == "similarity":
            order = similarity_order(self.X[self.w > 0], self.name)
        self.levels = order or default_order(column[self.w > 0])
        numbers = not any(isinstance(level, str) for level in self.levels)
        if self.kind == "ordinal" and numbers and self.levels == sorted(self.levels):
            positions = np.array(self.levels, float)
        else:
            positions = np.arange(1.0, len(self.levels) + 1)
        position_of = dict(zip(self.levels, positions, strict=True))
        self.x = np.array([position_of.get(value, np.nan) for value in column])
        self._select(~np.isnan(self.x))
        self.points = self.default = self.reference = positions
        self.reference_weights = np.array([self.w[self.x == v].sum() for v in positions])
        if grid is not None:
            self.points = np.array([position_of[level] for level in grid])

    def set_to(self, point):
        if self.kind == "continuous":
            return self._filled(float(point), float)
        level = self.levels[list(self.reference).index(point)]
        return self._filled(level, self.X[self.name].dtype)

    def set_to_missing(self):
        column = self.X[self.name]
        return self._filled(column[column.isna()].iloc[0], column.dtype)

    def _filled(self, value, dtype):
        table = self.X.copy()
        table[self.name] = pd.Series([value] * len(table), table.index, dtype)
        return table
