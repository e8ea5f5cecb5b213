"""The report's numbers against the functions' own, its findings, and its safety."""

import re
from base64 import b64decode
from html import unescape
from pathlib import Path
from xml.etree import ElementTree

import matplotlib as mpl
import numpy as np
import pandas as pd
import polars as pl
import pytest
import xarray as xr
from lightgbm import LGBMClassifier
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import LogisticRegression

import feffects as fe
from feffects.methods.job import Job
from feffects.reporting import render
from feffects.reporting.observed import Calibration, read_outcomes
from feffects.reporting.study import Study


def table(n=400):
    return pd.DataFrame(np.random.default_rng(0).uniform(-1, 1, (n, 3)), columns=list("uvw"))


def flipping(X):
    return 3 * X["u"] * np.sign(X["w"]) + X["w"]


@pytest.fixture
def drawn(tmp_path):
    return lambda *args, **options: fe.report(*args, tmp_path / "a.html", **options).read_text(
        "utf-8"
    )


@pytest.fixture
def written(drawn, monkeypatch):
    """The page without its pictures, which take most of the time."""
    monkeypatch.setattr(render, "_image", lambda *_, **__: "picture")
    return drawn


def section(page, name):
    found = re.search(f'<section id="{name}">(.*?)</section>', page, re.S)
    return " ".join(unescape(re.sub("<.*?>", " ", found[1])).split()) if found else ""


def headline(page):
    return [float(share) for share in re.findall(r">([\d.]+)%</strong>", page)]


@pytest.mark.parametrize("method", ["pdp", "derpdp", "ale", "rhale", "shapdp"])
def test_the_ranking_and_the_regions_are_the_functions_own(written, method):
    X, weights = table(), np.arange(400) % 3
    page = written(flipping, X, method=method, weights=weights)
    summary = getattr(fe, method)(flipping, X, weights=weights).fe.summary()
    rows = re.findall(r"(\w) continuous (\S+) (\S+)", section(page, "ranking"))
    assert [row[0] for row in rows] == summary["feature"].values.tolist()
    expected = np.column_stack([summary["importance"], summary["spread"]])
    np.testing.assert_allclose(np.array(rows)[:, 1:].astype(float), expected, rtol=6e-3, atol=1e-9)
    assert "w <= 0" in section(page, "regions")


def test_the_headline_is_the_share_that_the_curves_explain(written):
    X, weights = table(2000), np.arange(2000) % 3

    def model(X):
        return 3 * X["u"] * np.sign(X["w"]) + 2 * X["v"]

    effects = fe.pdp(model, X, weights=weights)
    curves = sum(np.interp(X[n], effects.fe[n]["grid"], effects.fe[n]["mean"]) for n in X)
    share = 1 - np.cov(model(X) - curves, aweights=weights) / np.cov(model(X), aweights=weights)
    assert headline(written(model, X, weights=weights)) == pytest.approx(
        [100 * share, 100], abs=0.51
    )


def test_a_feature_with_no_main_effect_leads_if_it_drives_an_interaction(written):
    X = table()
    page = written(lambda X: 5 * X["u"] * X["w"] + X["v"] / 4, X)
    assert re.findall(r"(\w) continuous", section(page, "ranking"))[-1] == "v"
    scores = fe.interactions(lambda X: 5 * X["u"] * X["w"] + X["v"] / 4, X, max_rows=300)
    pair = scores.sel(feature="u", other="w")
    assert f"strength {pair['strength']:.3g}, H² {pair['H2']:.2f}" in section(page, "pairs")


def test_an_additive_model_gets_no_findings_regions_or_pairs(written):
    X = table().assign(k=np.arange(400) % 3, v=lambda X: X["v"].where(X["u"] < 0.5))
    page = written(lambda X: X["u"] + 2 * X["v"].fillna(5) + X["k"] ** 2, X)
    assert headline(page) == [100, 100]
    assert not any(section(page, name) for name in ("findings", "regions", "pairs"))


def test_pdp_and_ale_disagree_only_when_features_are_correlated(written):
    def model(X):
        return X["u"] + 5 * (X["u"] - X["v"]) ** 2

    X = table(2000)
    assert "disagree" not in section(written(model, X), "findings")
    found = section(written(model, X.assign(v=X["u"] + X["v"] / 20)), "findings")
    assert re.search("disagree about u.*correlated with v", found)


def test_heterogeneity_that_comes_from_the_link(written):
    X = table()
    y = np.where(3 * X.sum(axis=1) + np.random.default_rng(1).logistic(size=400) > 0, "yes", "no")
    found = section(written(LogisticRegression().fit(X, y), X), "findings")
    assert "vanishes on the link scale (log-odds)" in found
    interacting = LGBMClassifier(n_estimators=20, verbose=-1).fit(X, X.prod(axis=1) > 0)
    assert "link scale" not in section(written(interacting, X), "findings")


def test_an_effect_that_is_monotone_only_on_average(written):
    X = table()
    found = section(written(lambda X: X["u"] * np.where(X["w"] > 0.6, -1, 1), X), "findings")
    assert f"rises with u, but for {(X['w'] > 0.6).mean():.0%} of rows it falls" in found
    assert "with u" not in section(written(lambda X: X["u"] * (2 + X["w"]), X), "findings")


@pytest.mark.parametrize("scale", ["response", "link"])
def test_observed_and_predicted_means(scale):
    X, weights = table().assign(k=np.arange(400) % 4), np.arange(400) % 3 + 1
    X.loc[:2, "k"] = 9
    y = pd.Series(np.where(X["u"] + X["k"] / 4 > X["v"], "yes", "no"))
    model = LogisticRegression().fit(X, y)
    y[5] = None
    job = Job(fe.report, model, X, {"weights": weights, "scale": scale})
    calibration = Calibration(Study(job, model, X, None, "pdp", None), read_outcomes(job, X, y))
    frame = X.assign(observed=y == "yes", predicted=model.predict_proba(X)[:, 1], w=weights).drop(5)
    for name in ("observed", "predicted"):
        means = (frame[name] * frame["w"]).groupby(frame["k"]).sum() / frame.groupby("k")["w"].sum()
        np.testing.assert_allclose(calibration.along("k")[name], [*means[:4], np.nan])
    along = calibration.along("u")
    assert len(along["grid"]) == 20 and along["n"].sum() == 399


def test_names_stay_text_and_nothing_is_fetched_or_leaked(drawn):
    name, label = "<script>alert(1)</script>", '"><img src=x> $a$'
    X = pd.DataFrame({name: table(1200)["u"], "k": np.where(np.arange(1200) % 2, label, "b")})
    X["id"] = [f"secret-{k}" for k in range(1200)]
    settings = dict(mpl.rcParams)
    page = drawn(lambda X: X[name] * (X["k"] == label), X, y=X[name], title="<b>")
    assert dict(mpl.rcParams) == settings
    assert not re.search("<script|<img src=x|<b></|https?:|secret-", page)
    assert name in section(page, "ranking") and label in section(page, "regions")
    assert "'id' has 1,200 levels" in section(page, "settings")
    sources = re.findall(' src="(.*?)"', page)
    assert len(sources) >= 5
    pictures = [b64decode(source.removeprefix("data:image/svg+xml;base64,")) for source in sources]
    texts = " ".join(" ".join(ElementTree.fromstring(each).itertext()) for each in pictures)
    assert name in texts and "$a$" in texts and "secret" not in texts


def test_several_classes_several_targets_and_other_tables(drawn):
    X = table(200)
    classes = np.array(["a", "b", "c"])[np.digitize(X["u"] * X["w"], [-0.1, 0.1])]
    model = LGBMClassifier(n_estimators=5, verbose=-1).fit(X, classes)
    assert "Observed and predicted means by" in drawn(model, pl.from_pandas(X), y=classes, top=1)
    targets = np.column_stack([X["u"], X["v"]])
    forest = RandomForestRegressor(3, max_depth=3, random_state=0).fit(X.to_numpy(), targets)
    assert "The strongest 1 of 3" in drawn(forest, X.to_numpy(), y=targets, top=1)


def test_a_constant_model(written):
    assert "same for every row" in section(written(lambda X: np.ones(len(X)), table()), "headline")


@pytest.mark.parametrize("failing", ["model", "disk"])
def test_a_failure_leaves_the_old_file(written, tmp_path, monkeypatch, failing):
    (tmp_path / "a.html").write_text("old")

    def half_written(path, text, **_):
        path.write_bytes(text[:50].encode())
        raise OSError("the disk is full")

    monkeypatch.setattr(Path, "write_text", half_written)
    with pytest.raises((OSError, KeyError)):
        written(flipping if failing == "disk" else lambda X: X["absent"], table())
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


@pytest.mark.parametrize(
    ("path", "options", "message"),
    [
        ("absent/a.html", {}, "folder that exists"),
        ("a.html", {"y": [1, 2]}, "y has 2 values"),
        ("a.html", {"y": ["a"] * 400}, "y must hold numbers"),
        ("a.html", {"method": "shap"}, "Did you mean 'shapdp'"),
    ],
)
def test_refusals_come_before_any_prediction(tmp_path, path, options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        fe.report(lambda X: 1 / 0, table(), tmp_path / path, **options)


@pytest.mark.parametrize("method", ["pdp", "derpdp", "ale", "rhale", "shapdp"])
def test_every_method_explains_all_of_an_additive_model(written, method):
    X = table().assign(k=np.arange(400) % 5, c=np.where(np.arange(400) % 3, "p", "q"))
    X["u"] = X["u"].where(np.arange(400) % 4 > 0)
    page = written(
        lambda X: X["u"].fillna(9) + X["v"] + X["k"] + 2 * (X["c"] == "p"), X, method=method
    )
    assert min(headline(page)) > 99.5
    assert ("Missing" in section(page, "ranking")) == (method != "derpdp")


def test_an_average_of_nothing_has_no_direction(written):
    page = written(lambda X: X["u"] * X["v"] * X["w"], table(2000))
    assert "On average" not in section(page, "findings")


def test_top_limits_only_the_plots(written):
    X = table()
    model = LogisticRegression().fit(X, X.sum(axis=1) > 0)
    found = [section(written(model, X, top=top), "findings") for top in (1, 3)]
    assert found[0] == found[1] != ""


def test_gridded_outcomes_are_matched_by_label():
    values = np.random.default_rng(0).normal(size=(4, 5))
    X = xr.Dataset({"t": (("time", "lat"), values)}, {"lat": np.arange(5)})
    y = X["t"].transpose().sortby("lat", ascending=False)
    (outcomes,) = read_outcomes(Job(fe.report, lambda X: X["t"], X, {}), X, y)
    np.testing.assert_array_equal(outcomes, values.ravel())
