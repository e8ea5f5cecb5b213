"""Comparing an engine that reads a model with the one that calls it."""

import numpy as np
import xarray as xr

from feffects.models.libraries import adapt

COMPARED = ["mean", "ice", "shap", "missing", "se", "importance", "interaction"]


def assert_agrees(engine, function, model, X, *args, within=1, **options):
    """To rounding error in the model's own precision, times `within`."""
    read = function(model, X, *args, engine=engine, **options)
    predicted = function(model, X, *args, engine="predict", **options)
    adapter = adapt(model)
    predictor = adapter.link() if options.get("scale") == "link" else adapter.response()
    output = np.asarray(predictor.call(X.copy() if hasattr(X, "copy") else X))
    tolerance = within * (1e-5 if output.dtype == np.float32 else 1e-9) * abs(output).max()
    for found, expected in zip(_each(read), _each(predicted), strict=True):
        assert (found.attrs["engine"], expected.attrs["engine"]) == (engine, "predict")
        assert set(found.variables) == set(expected.variables)
        for variable in set(COMPARED) & set(expected.data_vars):
            np.testing.assert_allclose(found[variable], expected[variable], rtol=0, atol=tolerance)


def _each(result):
    return [result] if isinstance(result, xr.Dataset) else result.children.values()
