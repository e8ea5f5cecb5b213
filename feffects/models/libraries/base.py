"""What feffects needs to know about a model, and the answers that hold for any model."""

import re
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from typing import Any

from feffects.models.layers.network import Network
from feffects.models.replica import Unreadable
from feffects.models.trees.forest import Forest

_PREDICTING = re.compile(
    r"(?!set_).*(predict|transform|decision_function|preprocess|get_booster|iteration_range)"
)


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

    engine = "trees"  # The one that reads the model, if `reading_cost` says that any can.

    def __init__(self, model: Any) -> None:
        self.model = model

    def response(self) -> Predictor:
        classes = getattr(self.model, "classes_", None)
        if hasattr(self.model, "predict_proba"):
            return Predictor(self.model.predict_proba, "probability", classes)
        if hasattr(self.model, "decision_function"):
            return Predictor(self.model.decision_function, "decision function", classes)
        if classes is not None:
            raise labels_only(self.model)
        return Predictor(getattr(self.model, "predict", self.model))

    def link(self) -> Predictor | None:
        """The model before its inverse link, or None if it has no link."""
        return None

    def categorical(self, names: Sequence[Hashable]) -> set[int]:
        """Positions, among X's columns, of those that the model treats as categories."""
        return set()

    def walking_cost(self) -> float:
        """How many rows the model predicts in the time that its engine takes to start on one."""
        return 1

    def reading_cost(self) -> float | None:
        """How many rows the model predicts in the time that reading it takes; None if unread."""
        return None

    def forest(self, names: Sequence[Hashable], link: bool) -> Forest:
        """The trees behind `response` or `link`. A binary classifier's have one output."""
        raise Unreadable(f"{type(self.model).__name__} is not a tree model that feffects reads")

    def network(self, names: Sequence[Hashable], link: bool) -> Network:
        """The same for a model of layers."""
        raise Unreadable(
            f"{type(self.model).__name__} is not a linear model or a network that feffects reads"
        )


def lineage(model: Any, library: str) -> set[str]:
    """Names of the library's classes that the model is an instance of. Imports nothing."""
    return {base.__name__ for base in type(model).__mro__ if _belongs(base, library)}


def overridden(model: Any, library: str) -> str | None:
    """A method involved in prediction that comes from outside the library, if there is one."""
    foreign = [base for base in type(model).__mro__ if not _belongs(base, library, "sklearn")]
    for owner in (model, *foreign):
        for name, value in getattr(owner, "__dict__", {}).items():
            if (callable(value) or hasattr(type(value), "__get__")) and _PREDICTING.match(name):
                return name
    return None


def require_stock(model: Any, library: str) -> None:
    """Refuse a model whose trees or weights may no longer tell what it predicts."""
    if method := overridden(model, library):
        raise Unreadable(f"{type(model).__name__} overrides {method}")


def locate(wanted: Sequence[Hashable], names: Sequence[Hashable]) -> list[int] | None:
    """Positions of the wanted labels among `names`, or None unless all are there."""
    position = {name: index for index, name in enumerate(names)}
    found = [position.get(name, -1) for name in wanted]
    return None if -1 in found else found


def unfitted(model: Any, remedy: str = "Call its fit method first.") -> ValueError:
    return ValueError(f"model is not fitted: got an unfitted {type(model).__name__}. {remedy}")


def labels_only(model: Any) -> TypeError:
    return TypeError(
        f"model is a {type(model).__name__} with neither predict_proba nor decision_function, "
        "and hard labels cannot be averaged. Fit it so that it gives probabilities, or pass a "
        "function that returns a score."
    )


def _belongs(base: type, *libraries: str) -> bool:
    return base.__module__.partition(".")[0] in libraries
