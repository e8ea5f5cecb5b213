"""An effect that works through a value being missing counts in rankings and in screening."""

import numpy as np
import pandas as pd
import pytest

import feffects as fe


def table():
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(400, 4)), columns=list("abcd"))
    return X.assign(a=X["a"].where(np.arange(400) % 4 > 0))


@pytest.mark.parametrize("function", [fe.pdp, fe.shapdp])
def test_it_is_the_standard_deviation_that_missing_values_cause(function):
    X, weights = table(), np.arange(400) % 3 + 1
    effects = function(lambda X: 5 * X["a"].isna() + X["b"] / 10, X, weights=weights)
    summary = effects.fe.summary()
    assert summary["feature"].values[0] == "a"
    expected = 5 * np.sqrt(np.cov(X["a"].isna(), aweights=weights, ddof=0))
    np.testing.assert_allclose(summary["missingness"], [expected, 0, 0, 0])


def test_screening_keeps_an_interaction_with_missingness():
    def model(X):
        return 5 * X["a"].isna() * X["b"] + X["c"] * X["d"] / 5

    scores = fe.interactions(model, table(), top=2, max_rows=60)
    assert scores["strength"].sel(feature="a", other="b") > 1
