"""Link functions that several libraries share."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from feffects.models.replica import InverseLink


@dataclass(frozen=True)
class Link:
    quantity: str  # what the raw output is
    inverse: InverseLink


def sigmoid(raw: np.ndarray, slope: float = 1.0) -> np.ndarray:
    with np.errstate(over="ignore"):  # an infinite denominator gives the right limit
        return 1 / (1 + np.exp(-slope * raw))


def softmax(raw: np.ndarray) -> np.ndarray:
    odds = np.exp(raw - raw.max(axis=-1, keepdims=True))
    return odds / odds.sum(axis=-1, keepdims=True)


IDENTITY = Link("raw margin", None)
LOG = Link("log mean", np.exp)
LOGIT = Link("log-odds", sigmoid)
SOFTMAX = Link("raw margin", softmax)


def scaled_logit(slope: float) -> Link:
    return LOGIT if slope == 1 else Link("raw margin", partial(sigmoid, slope=slope))
