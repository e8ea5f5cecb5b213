"""`se` against a numerical influence function, and the coverage of its intervals."""

import numpy as np
import pytest

import feffects as fe
from tests.cases import CENTERINGS, METHODS, assert_close, methods_for

BACKGROUND = np.array([[0.2, 0, -1], [0.7, 2, 0.5], [0.5, 3, 2]])
CASES = [(method, 0) for method in METHODS] + [(method, 1) for method in methods_for("ordinal")]


def draw(n_rows, seed):
    """Rows, and weights that depend on them."""
    rng = np.random.default_rng(seed)
    x = rng.uniform(size=n_rows)
    rows = np.column_stack([x, rng.choice([0, 2, 3], n_rows), x + rng.normal(size=n_rows)])
    return rows, rng.uniform(0.3, 1.7, n_rows) * (1 + x)


def model(A):
    return A[:, 0] ** 2 * (2 + A[:, 2]) + A[:, 1] * (1 + A[:, 2] / 2)


def jacobian(A):
    return np.column_stack([2 * A[:, 0] * (2 + A[:, 2]), 1 + A[:, 2] / 2, A[:, 0] ** 2])


def effect(method, rows, column, **options):
    """With limits, bins and background fixed, so that only the rows vary."""
    options |= {"jacobian": jacobian} if method in ("derpdp", "rhale") else {}
    options |= {"rhale": {"merge": None}, "shapdp": {"background": BACKGROUND}}.get(method, {})
    if column == 0:
        options["grid"] = [0.25, 0.8]
        options |= {"limits": (0, 1)} if method in METHODS[:2] else {"bins": [0, 0.3, 0.7, 1]}
    return getattr(fe, method)(model, rows, column, max_rows=None, **options)


@pytest.mark.parametrize("centering", CENTERINGS)
@pytest.mark.parametrize(("method", "column"), CASES)
def test_se_is_the_root_of_the_summed_squared_influences(method, column, centering):
    rows, weights = draw(18, 0)
    rows[:, 0] = np.linspace(0.02, 1.1, len(rows))  # The last two are outside the limits.
    rows[[0, 15], 2] = 12  # Extreme values, so that the Shapley curve is never held to their range.

    def curve(weights):
        return effect(method, rows, column, weights=weights, centering=centering)

    ds = curve(weights)
    nudged = [curve(weights * (1 + 1e-6 * own))["mean"].values for own in np.eye(len(rows))]
    influences = (nudged - ds["mean"].values) / 1e-6
    # Centred on its rows, the Shapley curve is taken as straight within each bin.
    bent = (method, column, centering) == ("shapdp", 0, "zero_mean")
    wanted = np.sqrt((influences**2).sum(axis=0))
    assert ds["se"].values == pytest.approx(wanted, rel=0.05 if bent else 1e-4, abs=1e-8)


@pytest.mark.parametrize(("method", "column"), CASES)
def test_the_scale_of_the_weights_does_not_matter(method, column):
    rows, weights = draw(40, 1)

    def se(weights):
        return effect(method, rows, column, weights=weights, centering="zero_mean")["se"]

    for scale in (1e-200, 1e200):
        assert_close(se(weights * scale), se(weights))
    # The far weights of a narrow kernel have squares that round to zero.
    assert np.isfinite(se(np.exp(-600 * rows[:, 0]))).all()
    assert_close(se(np.full(len(rows), 7)), se(None))


@pytest.mark.parametrize(
    ("centering", "weighted"),
    [(None, False), ("zero_mean", True), ("zero_start", True)],
)
@pytest.mark.parametrize(("method", "column"), CASES)
def test_intervals_cover_the_truth_95_times_in_100(method, column, centering, weighted):
    # Groups would share the weights of the levels, whose error is part of what is tested.
    one_by_one = column == 1 and centering == "zero_mean"
    n_samples, size = 200 if one_by_one else 400, 150
    rows, weights = draw(n_samples * size, 2)
    weights = weights if weighted else np.ones(len(rows))
    options = {"centering": centering}
    truth = effect(method, rows, column, weights=weights, **options)["mean"]
    if one_by_one:
        parts = zip(np.split(rows, n_samples), np.split(weights, n_samples), strict=True)
        results = [effect(method, part, column, weights=w, **options) for part, w in parts]
        mean, se = (np.array([ds[name] for ds in results]) for name in ("mean", "se"))
    else:
        samples = np.arange(len(rows)) // size
        ds = effect(method, rows, column, weights=weights, by=samples, **options)
        mean, se = ds["mean"].values, ds["se"].values
    covered = (np.abs(mean - truth.values) <= 1.96 * se)[:, se.min(axis=0) > 1e-12]
    assert 0.92 <= covered.mean() <= 0.98


@pytest.mark.parametrize("method", methods_for("ordinal"))
def test_se_of_a_group_allows_for_the_shared_level_weights(method):
    rows, weights = draw(24, 3)
    rows[:, 1] = np.tile([0, 2, 3], 8)

    def curve(weights):
        by = np.arange(len(rows)) % 2
        return effect(method, rows, 1, weights=weights, by=by, centering="zero_mean")

    ds = curve(weights)
    nudged = [curve(weights * (1 + 1e-6 * own))["mean"].values for own in np.eye(len(rows))]
    influences = (nudged - ds["mean"].values) / 1e-6
    assert_close(ds["se"], np.sqrt((influences**2).sum(axis=0)), 1e-4)


@pytest.mark.parametrize("method", ["pdp", "ale", "shapdp"])
def test_se_of_a_sample_allows_for_centring_on_all_the_rows(method):
    rows, _ = draw(4000, 4)
    options = {"max_rows": 100, "centering": "zero_mean"}
    options |= {"background": BACKGROUND} if method == "shapdp" else {}
    results = [getattr(fe, method)(model, rows, 1, seed=seed, **options) for seed in range(80)]
    scatter = np.std([ds["mean"] for ds in results], axis=0)
    se = np.mean([ds["se"] for ds in results], axis=0)
    assert se[[0, 2]] == pytest.approx(scatter[[0, 2]], rel=0.3)
