"""One description of any library's linear model or dense network."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from feffects.models.replica import InverseLink, Replica, Unreadable

# For adapters: see `Adapter.reading_cost` and `Adapter.walking_cost`.
READING_COST, WALKING_COST = 1000.0, 0.5
_LOOSE_ACTIVATION = "an activation comes first, or straight after another"


class Affine(NamedTuple):
    weights: np.ndarray  # (input, unit), or one factor for each unit's own input.
    bias: np.ndarray

    def then(self, other: "Affine") -> "Affine":
        if other.weights.ndim == 1:
            return Affine(self.weights * other.weights, self.bias * other.weights + other.bias)
        first, second = self.weights, other.weights
        weights = first @ second if first.ndim == 2 else first[:, None] * second
        return Affine(weights, self.bias @ second + other.bias)


@dataclass(frozen=True, kw_only=True)
class Network(Replica):
    """Affine layers, with "relu" or "tanh" between each two. A linear model has one layer."""

    layers: tuple[Affine, ...]  # In float64, whatever the model's own precision.
    activations: tuple[str, ...]
    single: bool  # Whether the model keeps its weights in float32.

    def inputs_from(self, column: int) -> np.ndarray:
        """The encoded columns through which one column of X acts."""
        own = np.flatnonzero(self.source == column)
        return own[self.layers[0].weights[own].any(axis=1)]

    @classmethod
    def of(
        cls, steps: Iterable[Affine | str], encode: Callable[[Any], Any], link: InverseLink
    ) -> "Network":
        """From affine maps and the activations "relu", "tanh", "logistic" and "identity"."""
        layers: list[Affine] = []
        activations: list[str] = []
        single, follows_logistic = True, False
        for step in steps:
            is_open = len(layers) > len(activations)
            if isinstance(step, Affine):
                single &= step.weights.dtype == np.float32
                step = Affine(*(np.asarray(part, np.float64) for part in step))
                if follows_logistic:
                    halves = np.full(len(step.weights), 0.5)
                    step, follows_logistic = Affine(halves, halves).then(step), False
                layers.append(layers.pop().then(step) if is_open else step)
            elif step != "identity":
                if not is_open:
                    raise Unreadable(_LOOSE_ACTIVATION)
                # The logistic function is (1 + tanh(z / 2)) / 2.
                if follows_logistic := step == "logistic":
                    layers[-1] = Affine(layers[-1].weights / 2, layers[-1].bias / 2)
                activations.append("tanh" if follows_logistic else step)
        if len(layers) == len(activations):
            raise Unreadable(_LOOSE_ACTIVATION)
        return cls(
            layers=tuple(Affine(w if w.ndim == 2 else np.diag(w), b) for w, b in layers),
            activations=tuple(activations),
            single=single,
            encode=encode,
            source=np.arange(len(layers[0].weights), dtype=np.int32),
            inverse_link=link,
        )
