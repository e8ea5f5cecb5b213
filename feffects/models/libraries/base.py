"""What feffects needs to know about a model, and the answers that hold for any model."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from typing import Any

from feffects.models.trees.forest import Forest, Unreadable


@dataclass(frozen=True)
class Predictor:
    """One way of calling a model."""

    # From the user's own kind of container to anything that NumPy reads as (n,) or (n, k).
    call: Callable[[Any], Any]
    # For axis labels: "prediction", "probability", "decision function", "log-odds", ...
    quantity: str = "prediction"
    # The classes, if any. With two, `call` may give both columns or only the second.
    classes: Sequence[Hashable] | None = None
    # From a container to exact derivatives of `call`, as (n, columns, k), if the model has them.
    jacobian: Callable[[Any], Any] | None = None


class Adapter:
    """A function, or any object with `predict_proba`, `decision_function` or `predict`."""

    def __init__(self, model: Any) -> None:
        self.model = model

    def response(self) -> Predictor:
        classes = getattr(self.model, "classes_", None)
        if hasattr(self.model, "predict_proba"):
            return Predictor(self.model.predict_proba, "probability", classes)
        if hasattr(self.model, "decision_function"):
            return Predictor(self.model.decision_function, "decision function", classes)
        return Predictor(getattr(self.model, "predict", self.model))

    def link(self) -> Predictor | None:
        """The model before its inverse link, or None if it has no link."""
        return None

    def categorical(self, names: Sequence[Hashable]) -> set[int]:
        """Positions, among X's columns, of those that the model treats as categories."""
        return set()

    def reading_cost(self) -> float | None:
        """How many rows the model predicts in the time that `forest` takes; None without trees."""
        return None

    def forest(self, names: Sequence[Hashable], link: bool) -> Forest:
        """The trees behind `response` or `link`. A binary classifier's have one output."""
        raise Unreadable(f"{type(self.model).__name__} is not a tree model that feffects reads")
