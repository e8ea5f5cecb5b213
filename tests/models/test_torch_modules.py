import numpy as np
import pytest

import feffects as fe
from tests.cases import METHODS, assert_close, assert_same

torch = pytest.importorskip("torch")

X = np.random.default_rng(0).normal(size=(40, 3))


def network(n_outputs):
    """A module in training mode, and its evaluation written out in NumPy."""
    with torch.random.fork_rng():
        torch.manual_seed(0)
        first, last = torch.nn.Linear(3, 8), torch.nn.Linear(8, n_outputs)
    module = torch.nn.Sequential(first, torch.nn.Tanh(), torch.nn.Dropout(0.5), last)
    w1, b1, w2, b2 = (p.detach().double().numpy() for p in module.parameters())
    return module, lambda A: np.tanh(A @ w1.T + b1) @ w2.T + b2


@pytest.mark.parametrize("n_outputs", [1, 3])
@pytest.mark.parametrize("method", METHODS)
def test_a_module_is_evaluated_in_eval_mode_and_left_as_found(method, n_outputs):
    module, by_hand = network(n_outputs)
    module[0].eval()
    ds = getattr(fe, method)(module, X, 0)
    assert_same(ds, getattr(fe, method)(by_hand, X, 0), tolerance=1e-5)
    assert ds.attrs["derivative"] == ("autograd" if method in ("derpdp", "rhale") else "none")
    assert [part.training for part in (module, *module)] == [True, False, True, True, True]
    assert all(parameter.grad is None for parameter in module.parameters())


@pytest.mark.parametrize("method", METHODS)
def test_tensors_may_be_the_table_the_weights_and_the_answer(method):
    slope = torch.tensor(2.0, requires_grad=True)
    table, weights = torch.tensor(X), torch.arange(40) % 2
    ds = getattr(fe, method)(lambda A: slope * torch.as_tensor(A)[:, 0], table, 0, weights=weights)
    assert_close(ds["importance"], 2 * X[1::2, 0].std(), 1e-7)
