"""The five methods, written for clarity alone and sharing no code with the package.

Each takes a function from a DataFrame to one number a row, and returns a dict of what the
package's Dataset should hold under the same names.
"""

import itertools
import math
from types import SimpleNamespace

import numpy as np
import pandas as pd

from tests.reference_axis import Feature, quantile


def mean(values, weights):
    return np.average(values, weights=weights, axis=0)


def variance(values, weights):
    return mean((values - mean(values, weights)) ** 2, weights)


def integral(heights, points):
    """The running trapezoid integral."""
    return np.r_[0, np.cumsum(np.diff(points) * (heights[1:] + heights[:-1]) / 2)]


def report(feature, m, h, centering, *, m_rows=None, **rest):
    """Evaluate the functions m and h where they are asked for; `m_rows` is m at the rows."""
    m_rows = m(feature.x_in) if m_rows is None else m_rows
    constant = {
        None: 0.0,
        "zero_integral": mean(m(feature.reference), feature.reference_weights),
        "zero_start": m(feature.reference[:1])[0],
        "zero_mean": mean(m_rows, feature.w_in),
    }[centering]
    nearest = np.abs(feature.x_in[:, None] - feature.points).argmin(axis=1)
    at_points = np.bincount(nearest, feature.w_in, len(feature.points))
    if feature.kind != "continuous":
        at_points = np.array([feature.w[feature.x == v].sum() for v in feature.points])
    result = {
        "grid" if feature.kind == "continuous" else "position": feature.points,
        "mean": m(feature.points) - constant,
        "heterogeneity": h(feature.points),
        "H": mean(h(feature.reference), feature.reference_weights),
        "importance": math.sqrt(variance(m_rows, feature.w_in)),
        "weight": at_points / feature.w_in.sum(),
    } | rest
    return result | {name: rest[name] - constant for name in ("missing", "shap") if name in rest}


def between_default_points(feature, function):
    return np.interp(feature.x_in, feature.default, function(feature.default))


def centred_rows(feature, curves, centering):
    """Every row's curve at the returned points, each centred on its own."""
    if centering == "zero_integral":
        constant = mean(curves(feature.reference).T, feature.reference_weights)
    elif centering == "zero_start":
        constant = curves(feature.reference[:1])[:, 0]
    elif centering == "zero_mean":
        at_rows = [np.interp(feature.x_in, feature.default, c) for c in curves(feature.default)]
        constant = mean(np.transpose(at_rows), feature.w_in)
    else:
        constant = np.zeros(len(feature.x))
    return curves(feature.points) - constant[:, None]


def remembered(column):
    """From a function of one point, a function of many that evaluates each point once."""
    known = {}

    def columns(points):
        known.update({point: column(point) for point in points if point not in known})
        return np.column_stack([known[point] for point in points])

    return columns


def pdp(f, X, name, *, centering=None, **options):
    feature = Feature(X, name, **options)
    ice = remembered(lambda point: f(feature.set_to(point)))
    own_mean = mean(ice(feature.reference).T, feature.reference_weights)

    def m(points):
        return mean(ice(points), feature.w)

    def h(points):
        return variance(ice(points) - own_mean[:, None], feature.w)

    rest = {"ice": centred_rows(feature, ice, centering)}
    rest["spread"] = math.sqrt(mean(between_default_points(feature, h), feature.w_in))
    if np.isnan(feature.x).any():
        rest["missing"] = mean(f(feature.set_to_missing()), feature.w)
    return report(feature, m, h, centering, m_rows=between_default_points(feature, m), **rest)


def derpdp(f, X, name, *, slope=None, centering=None, **options):
    """`slope` gives the exact derivative for a table; without it, secants are taken."""
    feature = Feature(X, name, **options)

    def secant(point):
        half = (feature.b - feature.a) / 29 / 2
        low, high = max(point - half, feature.a), min(point + half, feature.b)
        return (f(feature.set_to(high)) - f(feature.set_to(low))) / (high - low)

    slopes = remembered(secant if slope is None else lambda point: slope(feature.set_to(point)))

    def m(points):
        return mean(slopes(points), feature.w)

    def h(points):
        return variance(slopes(points), feature.w)

    def sd_of_integral(function):
        at_rows = between_default_points(feature, lambda at: integral(function(at), at))
        return math.sqrt(variance(at_rows, feature.w_in))

    return report(
        feature,
        m,
        h,
        centering,
        m_rows=between_default_points(feature, m),
        ice=centred_rows(feature, slopes, centering),
        importance=sd_of_integral(m),
        spread=sd_of_integral(lambda points: np.sqrt(h(points))),
    )


def bin_of(x, edges):
    return np.array([max(sum(edge < value for edge in edges) - 1, 0) for value in x], int)


def candidate_edges(feature, bins, binning):
    x, a, b = feature.x_in, feature.a, feature.b
    if not np.isscalar(bins):
        edges = list(bins)
    elif binning == "uniform":
        edges = list(np.linspace(a, b, bins + 1))
    else:
        edges = sorted({a, b, *(quantile(x, feature.w_in, k, bins) for k in range(1, bins))})
        if len(edges) - 1 < bins / 2:
            distinct = np.unique(x)
            ones = np.ones(len(distinct))
            edges = sorted({a, b, *(quantile(distinct, ones, k, bins) for k in range(1, bins))})
    occupied = sorted(set(bin_of(x, edges)))
    return np.array([edges[0], *(edges[k + 1] for k in occupied[:-1]), edges[-1]], float)


def cell(feature, left, right, rows, values):
    return SimpleNamespace(left=left, right=right, x=feature.x[rows], w=feature.w[rows], d=values)


def pooled(cells):
    joined = {key: np.concatenate([getattr(c, key) for c in cells]) for key in "xwd"}
    return SimpleNamespace(left=cells[0].left, right=cells[-1].right, **joined)


def bin_cells(feature, edges, local_effect):
    cells = []
    for k, (left, right) in enumerate(itertools.pairwise(edges)):
        rows = np.flatnonzero(feature.inside)[bin_of(feature.x_in, edges) == k]
        cells.append(cell(feature, left, right, rows, local_effect(left, right, rows)))
    return cells


def difference(f, feature):
    def slopes(left, right, rows):
        rise = f(feature.set_to(right).iloc[rows]) - f(feature.set_to(left).iloc[rows])
        return rise / (right - left)

    return slopes


def step_cells(f, feature):
    cells = []
    for left, right in itertools.pairwise(feature.reference):
        rows = np.flatnonzero(feature.inside & np.isin(feature.x, [left, right]))
        cells.append(cell(feature, left, right, rows, difference(f, feature)(left, right, rows)))
    return cells


def cost(one, total):
    return variance(one.d, one.w) * (one.right - one.left) * (1 + math.log(total) / len(one.d))


def merged(cells, merge, min_rows):
    total = sum(len(c.d) for c in cells)
    if merge is None:
        return cells
    if total < 2 * min_rows:
        return [pooled(cells)]
    if merge == "greedy":
        done = [cells[0]]
        for following in cells[1:]:
            both = pooled([done[-1], following])
            apart = cost(done[-1], total) + cost(following, total)
            if len(done[-1].d) < min_rows or cost(both, total) <= apart * (1 + 1e-12):
                done[-1] = both
            else:
                done.append(following)
        return done if len(done[-1].d) >= min_rows else [*done[:-2], pooled(done[-2:])]
    # best[j] is the cheapest way to bin the first j cells.
    best = {0: (0.0, [])}
    for j in range(1, len(cells) + 1):
        lasts = [(best[i], pooled(cells[i:j])) for i in best]
        ways = [(c + cost(b, total), [*way, b]) for (c, way), b in lasts if len(b.d) >= min_rows]
        if ways:
            least = min(c for c, _ in ways)
            ties = [way for way in ways if way[0] <= least * (1 + 1e-12)]
            best[j] = min(ties, key=lambda way: len(way[1]))
    return best[len(cells)][1]


def describe(cells):
    return {
        "bin_left": np.array([c.left for c in cells]),
        "bin_right": np.array([c.right for c in cells]),
        "bin_n": np.array([len(c.d) for c in cells]),
        "bin_mean": np.array([mean(c.d, c.w) for c in cells]),
        "bin_variance": np.array([variance(c.d, c.w) for c in cells]),
    }


def variance_about_line(one):
    x, d = one.x - mean(one.x, one.w), one.d - mean(one.d, one.w)
    slope = mean(x * d, one.w) / mean(x * x, one.w) if np.ptp(one.x) > 0 else 0.0
    return mean((d - slope * x) ** 2, one.w)


def accumulated(feature, cells, centering, *, detrend=False):
    bins = describe(cells)
    edges = np.r_[bins["bin_left"], cells[-1].right]

    def running(slopes, points):
        return np.interp(points, edges, np.r_[0, np.cumsum(slopes * np.diff(edges))])

    def h(points):
        return bins["bin_variance"][bin_of(points, edges)]

    if feature.kind == "nominal":
        spread = math.sqrt(mean(h(feature.x_in), feature.w_in))
    else:
        variances = [variance_about_line(c) for c in cells] if detrend else bins["bin_variance"]
        spread = math.sqrt(variance(running(np.sqrt(variances), feature.x_in), feature.w_in))
    return report(
        feature, lambda at: running(bins["bin_mean"], at), h, centering, spread=spread, **bins
    )


def binned_feature(X, name, bins, options):
    edges = {} if np.isscalar(bins) else {"limits": (bins[0], bins[-1])}
    return Feature(X, name, **options | edges)


def ale(f, X, name, *, centering="zero_mean", bins=20, binning="quantile", **options):
    feature = binned_feature(X, name, bins, options)
    if feature.kind != "continuous":
        return accumulated(feature, step_cells(f, feature), centering)
    edges = candidate_edges(feature, bins, binning)
    return accumulated(feature, bin_cells(feature, edges, difference(f, feature)), centering)


def rhale(
    f, X, name, *, slope=None, centering="zero_mean", bins=50, binning="quantile", merge="dp",
    min_rows=10, **options,
):  # fmt: skip
    """`slope` gives the exact derivative for a table; without it, secants are taken."""
    feature = binned_feature(X, name, bins, options)
    if feature.kind != "continuous":
        return accumulated(feature, merged(step_cells(f, feature), merge, min_rows), centering)
    local = difference(f, feature) if slope is None else lambda _, __, rows: slope(X.iloc[rows])
    cells = bin_cells(feature, candidate_edges(feature, bins, binning), local)
    return accumulated(feature, merged(cells, merge, min_rows), centering, detrend=True)


def shapley_values(f, X, name, background, background_weights):
    """The interventional Shapley value of one column, by enumerating the coalitions."""
    own = X.iloc[np.repeat(np.arange(len(X)), len(background))].reset_index(drop=True)
    other = pd.concat([background] * len(X), ignore_index=True)

    def worth(coalition):
        mixed = pd.DataFrame({c: (own if c in coalition else other)[c] for c in X.columns})
        return mean(np.reshape(f(mixed), (len(X), -1)).T, background_weights)

    others = [c for c in X.columns if c != name]
    return sum(
        (worth([*coalition, name]) - worth(coalition)) / math.comb(len(others), size) / X.shape[1]
        for size in range(X.shape[1])
        for coalition in itertools.combinations(others, size)
    )


def shapdp(
    f, X, name, *, centering=None, bins=20, binning="quantile", merge=None, min_rows=10,
    background=None, shap_values=None, **options,
):  # fmt: skip
    feature = binned_feature(X, name, bins, options)
    phi = shap_values
    if phi is None:
        against = (X, feature.w) if background is None else (background, None)
        phi = shapley_values(f, X, name, *against)
    rest = {"shap": phi}
    if (absent := np.isnan(feature.x) & (feature.w > 0)).any():
        rest["missing"] = mean(phi[absent], feature.w[absent])
    if feature.kind == "continuous":
        edges = candidate_edges(feature, bins, binning)
        cells = merged(bin_cells(feature, edges, lambda _, __, rows: phi[rows]), merge, min_rows)
        knots = np.array([mean(c.x, c.w) for c in cells])
        residuals = [variance_about_line(c) for c in cells]
        rest |= describe(cells)
    else:
        knots = feature.reference
        cells = [cell(feature, v, v, feature.x == v, phi[feature.x == v]) for v in knots]
        residuals = describe(cells)["bin_variance"]
    means, variances = describe(cells)["bin_mean"], describe(cells)["bin_variance"]

    def m(points):
        values = np.interp(points, knots, means)
        if len(knots) > 1:
            slopes = np.diff(means) / np.diff(knots)
            values += slopes[0] * np.minimum(points - knots[0], 0)
            values += slopes[-1] * np.maximum(points - knots[-1], 0)
        return np.clip(values, phi[feature.inside].min(), phi[feature.inside].max())

    rest["spread"] = math.sqrt(mean(np.interp(feature.x_in, knots, residuals), feature.w_in))
    return report(feature, m, lambda at: np.interp(at, knots, variances), centering, **rest)
