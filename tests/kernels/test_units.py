import numpy as np
import pytest

from feffects.kernels import units


@pytest.mark.parametrize("real", [np.float32, np.float64])
def test_tanh_is_numpys_to_rounding_at_every_size(real):
    sizes = np.concatenate([np.geomspace(1e-30, 1e30, 3000), np.linspace(0, 25, 30_000)])
    values = np.array([sizes, -sizes], real)
    expected = np.tanh(values.astype(np.float64))
    units.tanh(values, np.zeros(len(sizes), real))
    np.testing.assert_allclose(values, expected, rtol=4 * np.finfo(real).eps)
