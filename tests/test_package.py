"""What importing the package costs, and what it offers."""

import inspect
import subprocess
import sys

import pytest

import feffects as fe

LIBRARIES = {"sklearn", "xgboost", "lightgbm", "catboost", "statsmodels", "torch", "shap", "polars"}
SHARED = {
    **dict.fromkeys(["features", "grid", "kind", "limits", "order", "weights", "by", "output"]),
    "scale": "response",
    "max_rows": None,
    "seed": 0,
    "engine": "auto",
    "n_jobs": None,
    "progress": "auto",
}
SLOPES = {"jacobian": None, "derivative": "auto"}
OWN = {
    "pdp": {"centering": None, "individual": 100},
    "derpdp": {"centering": None, "individual": 100, **SLOPES},
    "ale": {"centering": "zero_mean", "bins": 20, "binning": "quantile"},
    "rhale": {
        "centering": "zero_mean", "bins": 50, "binning": "quantile", "merge": "dp",
        "min_rows": 10, **SLOPES,
    },
    "shapdp": {
        "centering": None, "individual": 1000, "bins": 20, "binning": "quantile", "merge": None,
        "min_rows": 10, "background": 100, "permutations": 2, "shap_values": None, "max_rows": 1000,
    },
}  # fmt: skip


def test_heavy_libraries_load_only_when_needed():
    script = """
import sys, numpy, feffects
print(*sys.modules)
feffects.ale(lambda A: A[:, 0], numpy.eye(3), 0)
print(*sys.modules)
"""
    run = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    on_import, after_a_call = (set(line.split()) for line in run.stdout.splitlines())
    assert not on_import & {"numba", "matplotlib", "dask", *LIBRARIES}
    assert "numba" in after_a_call
    assert not after_a_call & {"matplotlib", *LIBRARIES}


@pytest.mark.parametrize("method", OWN)
def test_signatures_show_every_default(method):
    model, X, *rest = inspect.signature(getattr(fe, method)).parameters.values()
    assert (model.name, X.name) == ("model", "X")
    assert {option.name: option.default for option in rest} == SHARED | OWN[method]
