"""A table and a model with everything in them, and ways to compare results."""

import numpy as np
import pandas as pd

import feffects as fe
from tests import reference

METHODS = ["pdp", "derpdp", "ale", "rhale", "shapdp"]
CENTERINGS = [None, "zero_integral", "zero_start", "zero_mean"]
KINDS = {"x": "continuous", "skew": "continuous", "k": "ordinal", "size": "ordinal", "c": "nominal"}
SIZES = ["small", "medium", "large"]


def methods_for(kind):
    refused = {"continuous": [], "ordinal": ["derpdp"], "nominal": ["derpdp", "rhale"]}[kind]
    return [method for method in METHODS if method not in refused]


SUPPORTED = [(method, name) for name, kind in KINDS.items() for method in methods_for(kind)]


def mixed_table(n_rows=60, seed=0):
    """Correlated columns of every kind, with unequal levels that are unevenly spaced."""
    rng = np.random.default_rng(seed)
    x = rng.uniform(-1, 2, n_rows)
    sizes = np.digitize(x + rng.normal(size=n_rows), [0, 1.5])
    return pd.DataFrame(
        {
            "x": x,
            "skew": np.exp(1.5 * rng.normal(size=n_rows) + x / 2) / 10,
            "k": rng.choice([1, 2, 5, 6], n_rows, p=[0.4, 0.3, 0.2, 0.1]),
            "size": pd.Categorical.from_codes(sizes, SIZES, ordered=True),
            "c": np.array(list("bdac"))[np.digitize(x + rng.normal(size=n_rows), [-0.3, 0.5, 1.6])],
        }
    )


def numbers(X):
    """The columns of `mixed_table` as a model sees them: a missing value is one more value."""
    codes = {"small": 0.5, "medium": 2, "large": 1, "a": 1, "b": -2, "c": 0.5, "d": 3}
    labels = [X[name].astype(object).map(codes) for name in ("size", "c")]
    columns = [X["x"], X["skew"], X["k"], *labels]
    return [np.nan_to_num(c.to_numpy(float, na_value=np.nan), nan=0.25) for c in columns]


def model(X):
    x, skew, k, size, c = numbers(X)
    return np.sin(2 * x) * (k + c) + x**2 * size + np.log1p(skew) * c * k + k**2 * size / 5


def jacobian(X):
    x, skew, k, size, c = numbers(X)
    slopes = np.zeros(X.shape)
    slopes[:, 0] = 2 * np.cos(2 * x) * (k + c) + 2 * x * size
    slopes[:, 1] = c * k / (1 + skew)
    return slopes


def some_weights(n_rows=60):
    return np.random.default_rng(1).exponential(size=n_rows)


def computed(method, X, name, **options):
    """The package's result for `model`, with nothing sampled or approximated."""
    exact = {"jacobian": jacobian} if method in ("derpdp", "rhale") else {}
    exact |= {"background": None} if method == "shapdp" else {}
    return getattr(fe, method)(model, X, name, **exact | options)


def expected(method, X, name, **options):
    if method in ("derpdp", "rhale"):
        options = {"slope": lambda rows: jacobian(rows)[:, X.columns.get_loc(name)]} | options
    return getattr(reference, method)(model, X, name, **options)


def assert_close(actual, wanted, tolerance=1e-9, label=""):
    """Equal to within a share of the largest wanted value, or of 1."""
    actual, wanted = np.asarray(actual, float), np.asarray(wanted, float)
    assert wanted.ndim == 0 or actual.shape == wanted.shape, label
    size = np.abs(wanted[np.isfinite(wanted)]).max(initial=1)
    np.testing.assert_allclose(actual, wanted, rtol=0, atol=tolerance * size, err_msg=label)


def assert_matches(ds, wanted, tolerance=1e-9):
    """Compare a result with the reference's."""
    assert ("missing" in ds) == ("missing" in wanted)
    for name, values in wanted.items():
        if name == "ice":
            values = values[ds["row"].values]
        assert_close(ds[name], values[ds["row"]] if name == "shap" else values, tolerance, name)


def assert_same(first, second, names=None, tolerance=1e-9):
    """Compare the numbers in two results."""
    for name in names or [name for name in second.data_vars if name != "x"]:
        assert_close(first[name], second[name], tolerance, name)


def rise(ds, start, end):
    """How far a continuous curve climbs between two values."""
    low, high = np.interp([start, end], ds["grid"], ds["mean"])
    return high - low


class Spy:
    """A model that keeps what it was given."""

    def __init__(self, function):
        self.function, self.tables = function, []

    def __call__(self, X):
        self.tables.append(X.copy() if hasattr(X, "copy") else X)
        return self.function(X)

    @property
    def n_rows(self):
        return sum(map(len, self.tables))

    @property
    def seen(self):
        return pd.concat(map(pd.DataFrame, self.tables), ignore_index=True)
