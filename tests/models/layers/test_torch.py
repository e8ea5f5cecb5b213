"""Which torch modules the layer engine reads."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import feffects as fe
from tests.models.engines import assert_agrees

torch = pytest.importorskip("torch")
nn = torch.nn
X = np.random.default_rng(0).normal(size=(300, 3))


class Doubled(nn.Linear):
    def forward(self, rows):
        return 2 * super().forward(rows)


def hooked():
    layer = nn.Linear(3, 1)
    layer.register_forward_hook(lambda _, rows, output: output + (rows[0][:, :1] > 2.5))
    return [layer]


def normed(**options):
    return [nn.Linear(3, 9), nn.BatchNorm1d(9, **options), nn.ReLU(), nn.Dropout(), nn.Linear(9, 1)]


READABLE = {
    "linear": lambda: [nn.Linear(3, 1, bias=False), nn.Flatten(0)],
    "relu": lambda: [nn.Linear(3, 9), nn.ReLU(True), nn.Linear(9, 5), nn.Tanh(), nn.Linear(5, 2)],
    "nested": lambda: [nn.Sequential(nn.Linear(3, 9), nn.Sigmoid()), nn.Linear(9, 1), nn.Sigmoid()],
    "softmax": lambda: [nn.BatchNorm1d(3), nn.Linear(3, 4), nn.Softmax(1)],
    "ends in relu": lambda: [nn.Linear(3, 4), nn.ReLU()],
    "normed": normed,
    "normed after": lambda: [nn.Linear(3, 4), nn.Sigmoid(), nn.BatchNorm1d(4), nn.Linear(4, 1)],
    "normed alone": lambda: [nn.BatchNorm1d(3), nn.BatchNorm1d(3), nn.Tanh(), nn.BatchNorm1d(3)],
    "normed without weights": lambda: normed(affine=False),
}
UNREADABLE = {
    "another activation": lambda: [nn.Linear(3, 9), nn.GELU(), nn.Linear(9, 1)],
    "an activation first": lambda: [nn.ReLU(), nn.Linear(3, 1)],
    "two activations last": lambda: [nn.Linear(3, 1), nn.ReLU(), nn.Tanh()],
    "a subclass": lambda: [Doubled(3, 1)],
    "a hook": hooked,
    "no layers": lambda: [nn.Identity()],
}


def trained(layers):
    torch.manual_seed(0)
    module = nn.Sequential(*layers())
    module(torch.randn(50, 3) * 2 + 1)  # Gives any batch norm its statistics.
    return module


@pytest.mark.parametrize("precision", [torch.float32, torch.float64])
@pytest.mark.parametrize("name", READABLE)
def test_readable(name, precision):
    module = trained(READABLE[name]).to(precision)
    assert_agrees("layers", fe.pdp, module, X)
    assert_agrees("layers", fe.ale, module, pd.DataFrame(X))
    assert_agrees("layers", fe.shapdp, module, X, background=5, within=10)
    assert module.training


@pytest.mark.parametrize("name", UNREADABLE)
def test_unreadable(name):
    module = trained(UNREADABLE[name])
    xr.testing.assert_identical(fe.pdp(module, X), fe.pdp(module, X, engine="predict"))


def test_slopes_still_come_from_autograd():
    module = trained(READABLE["relu"])
    for function in (fe.derpdp, fe.rhale):
        attrs = function(module, np.tile(X, (30, 1)), "x0").attrs
        assert (attrs["derivative"], attrs["engine"]) == ("autograd", "predict")
