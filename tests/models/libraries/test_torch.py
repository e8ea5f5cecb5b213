import pickle
from concurrent.futures import ThreadPoolExecutor

import cloudpickle
import numpy as np
import pandas as pd
import polars as pl
import pytest

from feffects.models.libraries import adapt

torch = pytest.importorskip("torch")
nn = torch.nn
X = np.random.default_rng(0).normal(size=(50, 3))


def network():
    layers = nn.Linear(3, 8), nn.BatchNorm1d(8), nn.Dropout(), nn.Tanh(), nn.Linear(8, 2)
    return nn.Sequential(nn.LeakyReLU(inplace=True), *layers).double()


@pytest.mark.parametrize("dtype", [torch.float64, torch.float32, torch.bfloat16])
@pytest.mark.parametrize("container", [np.array, pd.DataFrame, pl.DataFrame])
def test_predicts_in_eval_mode_and_the_modules_dtype(container, dtype):
    model, table = network().to(dtype), container(X)
    actual = pickle.loads(cloudpickle.dumps(adapt(model).response())).call(table)
    expected = model.eval()(torch.tensor(X, dtype=dtype)).detach().double()
    np.testing.assert_allclose(actual, expected, atol=1e-6)
    np.testing.assert_array_equal(table, X)
    assert adapt(model).link() is None


def test_jacobian_matches_differences():
    predictor = adapt(network()).response()
    steps = 1e-6 * np.eye(3)
    slopes = [(predictor.call(X + step) - predictor.call(X - step)) / 2e-6 for step in steps]
    with torch.inference_mode():
        np.testing.assert_allclose(predictor.jacobian(X), np.stack(slopes, axis=1), atol=1e-7)


def test_module_is_left_as_found_by_concurrent_calls():
    model = network()
    model[4].eval()
    flags = [module.training for module in model.modules()]
    expected = adapt(model).response().call(X)

    def use(_):
        predictor = adapt(model).response()
        predictor.jacobian(X)
        return predictor.call(X)

    with ThreadPoolExecutor(4) as pool:
        for actual in pool.map(use, range(40)):
            np.testing.assert_allclose(actual, expected)
    with pytest.raises(RuntimeError):
        adapt(model).response().call(X[:, :2])
    assert [module.training for module in model.modules()] == flags
    assert all(parameter.grad is None for parameter in model.parameters())
    assert model[2].num_batches_tracked == 0


def test_refusals():
    class Detached(nn.Module):
        def forward(self, x):
            return x.detach().sum(dim=1)

    with pytest.raises(ValueError, match="not fitted"):
        adapt(nn.LazyLinear(1))
    with pytest.raises(TypeError, match="tuple, not a tensor"):
        adapt(nn.GRU(3, 1)).response().call(X)
    with pytest.raises(ValueError, match="derivative='central'"):
        adapt(Detached()).response().jacobian(X)
