"""Run the five methods and the report from an installed copy that has no extras."""

import sys
from pathlib import Path

import numpy as np

import feffects as fe

assert Path(fe.__file__).is_relative_to(sys.prefix), fe.__file__
assert Path(fe.__file__).with_name("py.typed").exists()


def model(X):
    return 3 * X[:, 0] + X[:, 1] * X[:, 2]


X = np.random.default_rng(0).uniform(-1, 1, (300, 3))
for method in (fe.pdp, fe.ale, fe.rhale, fe.shapdp):
    rise = method(model, X, "x0", grid=[0, 0.5], progress=False)["mean"].diff("grid")
    np.testing.assert_allclose(rise, 1.5, rtol=1e-6)
np.testing.assert_allclose(fe.derpdp(model, X, "x0")["mean"], 3, rtol=1e-6)
assert "Which features matter" in fe.report(model, X, "report.html").read_text("utf-8")
print(f"feffects {fe.__version__} works as installed on Python {sys.version.split()[0]}")
