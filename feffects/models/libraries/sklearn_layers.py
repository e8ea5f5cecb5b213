"""Reading scikit-learn's linear models and multi-layer perceptrons."""

from typing import Any

import numpy as np

from feffects.models.layers.network import Affine, Network
from feffects.models.libraries import links, tables
from feffects.models.replica import InverseLink, dense

LINEAR = {"LinearModel", "LinearClassifierMixin", "BaseSGDRegressor", "_GeneralizedLinearRegressor"}
READABLE = LINEAR | {"BaseMultilayerPerceptron"}

_OUTPUT_ACTIVATIONS = {
    "identity": None,
    "exp": np.exp,
    "logistic": links.sigmoid,
    "softmax": links.softmax,
}


def read(model: Any, kinds: set[str], inverse_link: InverseLink) -> Network:
    if not kinds & LINEAR:
        layers = map(Affine, model.coefs_, model.intercepts_)
        steps = [step for layer in layers for step in (layer, model.activation)][:-1]
        return Network.of(steps, tables.matrix, _OUTPUT_ACTIVATIONS[model.out_activation_])
    weights = np.atleast_2d(dense(model.coef_)).T
    bias = np.broadcast_to(model.intercept_, weights.shape[1])
    return Network.of([Affine(weights, bias)], tables.matrix, inverse_link)
