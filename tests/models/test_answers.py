"""What a model may return or do, and what is refused."""

import traceback

import numpy as np
import pandas as pd
import polars as pl
import pytest

import feffects as fe
from tests.cases import METHODS, assert_close, assert_same

ROWS = np.random.default_rng(0).uniform(size=(30, 2))
X = pd.DataFrame(ROWS, columns=["a", "b"])


def plain(T):
    A = np.asarray(T)
    return A[:, 0] ** 2 * A[:, 1]


class WithPredict:
    predict = staticmethod(plain)


def scribbling(T):
    answer = plain(T)
    T[:] = -5.0
    return answer


class Buffered:
    def __init__(self):
        self.buffer = np.empty(100_000)

    def __call__(self, T):
        self.buffer[: len(T)] = plain(T)
        return self.buffer[: len(T)]


MODELS = {
    "predict method": WithPredict(),
    "column": lambda T: plain(T)[:, None],
    "list": lambda T: plain(T).tolist(),
    "objects": lambda T: plain(T).astype(object),
    "Series": lambda T: pd.Series(plain(T), dtype="Float64"),
    "DataFrame": lambda T: pd.DataFrame({"y": plain(T)}),
    "polars": lambda T: pl.Series(plain(T)),
    "changes its input": scribbling,
    "reuses a buffer": Buffered(),
}


@pytest.mark.parametrize("form", MODELS)
@pytest.mark.parametrize("method", METHODS)
def test_one_output_in_any_form(method, form):
    wanted = getattr(fe, method)(plain, ROWS, 0)
    for table, name in [(ROWS.copy(), 0), (X.copy(), "a")]:
        assert_same(getattr(fe, method)(MODELS[form], table, name), wanted)
        assert_close(table, ROWS, 0)


@pytest.mark.parametrize("method", METHODS)
def test_a_view_of_the_input(method):
    ds = getattr(fe, method)(lambda A: A[:, 0], ROWS, 0)
    assert_close(ds["importance"], ROWS[:, 0].std(), 1e-7)


@pytest.mark.parametrize("width", [2, len(ROWS)])
@pytest.mark.parametrize("method", METHODS)
def test_outputs_are_never_guessed_from_the_length_of_an_axis(method, width):
    ds = getattr(fe, method)(lambda A: A[:, :1] * np.arange(width), ROWS, 0)
    assert ds["output"].values.tolist() == list(range(width))
    assert_close(ds["importance"], ROWS[:, 0].std() * np.arange(width), 1e-7)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (lambda T: plain(T)[1:], r"returned shape \(\d+,\) for [\d,]+ rows"),
        (lambda T: 1.0, r"returned shape \(\)"),
        (lambda T: None, "returned None"),
        (lambda T: (plain(T), plain(T)), r"returned shape \(2, \d+\)"),
        (lambda T: {"y": plain(T)}, "not real numbers"),
        (lambda T: ["yes"] * len(T), r"returned text.*'yes'"),
        (lambda T: pd.Series(["1"] * len(T)), "returned text"),
        (lambda T: np.where(T["k"] == 2, np.nan, 0), "gave NaN"),
        (lambda T: np.ma.masked_equal(T["k"].to_numpy(), 2), "gave NaN"),
        (lambda T: np.where(T["k"] == 2, -np.inf, 0), "gave infinity"),
    ],
)
@pytest.mark.parametrize("method", ["pdp", "ale", "rhale", "shapdp"])
def test_answers_that_cannot_be_averaged(method, model, message):
    with pytest.raises(ValueError, match=message) as caught:
        getattr(fe, method)(model, X.assign(k=X.index % 3), "k")
    if method != "shapdp":  # Which sets no single feature.
        assert f"'k' set to {2 if 'gave' in message else ''}" in str(caught.value)


@pytest.mark.parametrize("method", ["pdp", "derpdp", "ale", "rhale"])
def test_an_exception_keeps_its_type_and_traceback_and_names_the_value(method):
    def fragile(T):
        if (T["a"] > 0.5).any():
            raise KeyError("too large")
        return T["a"]

    with pytest.raises(KeyError, match="too large") as caught:
        getattr(fe, method)(fragile, X, "a")
    assert traceback.extract_tb(caught.tb)[-1].name == "fragile"
    assert float(caught.value.__notes__[0].split("'a' set to ")[1].rstrip(".")) > 0.5


def test_an_unknown_output_is_refused():
    with pytest.raises(ValueError, match=r"output='c' is not one of the model's outputs: 'a', 'b'"):
        fe.pdp(lambda T: T, X, "a", output="c")
