import pickle

import cloudpickle
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from scipy.special import expit, ndtr, softmax

from feffects.models.libraries import adapt
from tests.models import zoo

X = zoo.table()
NOISY = np.random.default_rng(0).poisson(zoo.target("positive"))
DATA = X.assign(count=NOISY, yes=(NOISY > 3) * 1, grade=np.digitize(NOISY, [2, 5]) * 10)


@pytest.mark.parametrize(
    ("model", "response", "link", "inverse"),
    [
        (smf.ols("count ~ a * b + np.abs(z) + C(k)", DATA), "prediction", None, None),
        (smf.poisson("count ~ a + C(k)", DATA), "prediction", "log mean", np.exp),
        (smf.logit("yes ~ a + C(k)", DATA), "probability", "log-odds", expit),
        (smf.probit("yes ~ a + C(k)", DATA), "probability", "linear predictor", ndtr),
        (smf.mnlogit("grade ~ a + C(k)", DATA), "probability", "log-odds", lambda x: softmax(x, 1)),
        (
            smf.glm("yes ~ a + C(k)", DATA, family=sm.families.Binomial()),
            "probability",
            "log-odds",
            expit,
        ),
        (
            smf.glm("count ~ a + C(k)", DATA, family=sm.families.Poisson(), exposure=X["k"] + 1),
            "prediction",
            "log mean",
            np.exp,
        ),
    ],
)
def test_formula_fits(model, response, link, inverse):
    results = model.fit()
    adapter, expected = adapt(results), np.asarray(results.predict(X))
    predictor = pickle.loads(cloudpickle.dumps(adapter.response()))
    assert predictor.quantity == response
    for table in (X, X.convert_dtypes(), pl.from_pandas(X), pa.Table.from_pandas(X)):
        np.testing.assert_allclose(predictor.call(table), expected)
    assert adapter.categorical(["k", "b", "a"]) == {0}
    assert getattr(adapter.link(), "quantity", None) == link
    if link:
        np.testing.assert_allclose(inverse(adapter.link().call(X)), expected)


def test_classes_of_a_multinomial_fit():
    classes = adapt(smf.mnlogit("grade ~ a", DATA).fit()).response().classes
    assert [float(label) for label in classes] == [0, 10, 20]


def test_categorical_terms():
    data = DATA.rename(columns={"z": "km/h"})
    results = smf.ols("count ~ C(a > 0) + b:C(k, Sum) + C(Q('km/h'))", data).fit()
    assert adapt(results).categorical(list(data)) == {2, 3}


def test_incomplete_rows_keep_their_place_under_a_repeated_index():
    results = smf.ols("count ~ a", DATA).fit()
    table = pd.DataFrame({"a": [1, np.nan, 2]}, index=[5, 5, 0])
    np.testing.assert_allclose(
        adapt(results).response().call(table),
        results.params["Intercept"] + results.params["a"] * table["a"],
    )


def test_array_fits():
    design = sm.add_constant(X)
    results = sm.Poisson(NOISY, design).fit()
    call = adapt(results).response().call
    for table in (design, design.to_numpy(), X, X.to_numpy(), X.iloc[:, ::-1], pl.from_pandas(X)):
        np.testing.assert_allclose(call(table), results.predict(design))
    assert call(X[:1]).shape == (1,)


def test_a_model_is_not_its_results():
    with pytest.raises(ValueError, match="results that its fit method returns"):
        adapt(smf.ols("count ~ a", DATA))
