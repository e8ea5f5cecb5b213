"""scikit-learn's estimators, and the way to those that wrap another model."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from feffects.models import libraries
from feffects.models.layers.network import READING_COST, WALKING_COST, Network
from feffects.models.libraries import links, pipelines, sklearn_layers, sklearn_trees
from feffects.models.libraries.assembly import OTHER_COLUMNS
from feffects.models.libraries.base import (
    Adapter,
    Predictor,
    labels_only,
    lineage,
    overridden,
    require_stock,
    unfitted,
)
from feffects.models.replica import Unreadable
from feffects.models.trees.forest import Forest

LINKS = {
    "IdentityLink": links.IDENTITY,
    "LogLink": links.LOG,
    "LogitLink": links.LOGIT,
    "HalfLogitLink": links.scaled_logit(2),
    "MultinomialLogit": links.SOFTMAX,
}


def adapt(model: Any) -> Adapter:
    kinds = lineage(model, "sklearn")
    stock = not overridden(model, "sklearn")
    if "Pipeline" in kinds:
        for step in pipelines.transformers(model.steps[:-1]):
            _require_fitted(step)
        return pipelines.Pipeline(model, libraries.adapt(model.steps[-1][1]))
    if stock and "FrozenEstimator" in kinds:
        return libraries.adapt(model.estimator)
    if stock and "BaseSearchCV" in kinds:
        if not hasattr(model, "best_estimator_"):
            raise unfitted(model, "Call its fit method first, with refit enabled.")
        return libraries.adapt(model.best_estimator_)
    _require_fitted(model)
    return Estimator(model)


class Estimator(Adapter):
    def __init__(self, model: Any) -> None:
        super().__init__(model)
        self.kinds = lineage(model, "sklearn")
        self.trees = sklearn_trees.reader(model, self.kinds)
        self.layered = bool(self.kinds & sklearn_layers.READABLE)
        self.engine = "layers" if self.layered else "trees"

    def response(self) -> Predictor:
        predictor = super().response()
        predictor = replace(predictor, call=_guarded(predictor.call))
        if predictor.quantity == "prediction" and self.kinds & {"ClassifierMixin", "ClusterMixin"}:
            raise labels_only(self.model)
        if self._columns_are_not_classes(predictor):
            return replace(predictor, classes=None)
        classes = getattr(self.model, "classes_", None)
        if isinstance(classes, list) and np.ndim(classes[0]):  # several targets
            labels = [f"y{j}={label}" for j, own in enumerate(classes) for label in own]
            return replace(predictor, call=partial(_side_by_side, predictor.call), classes=labels)
        return predictor

    def link(self) -> Predictor | None:
        model, link = self.model, self._link()
        if link is None:
            return None
        if "ClassifierMixin" in self.kinds:
            return Predictor(_guarded(model.decision_function), link.quantity, model.classes_)
        if link.inverse is None:
            return Predictor(_guarded(model.predict), link.quantity)
        raw = model._raw_predict if self.trees else model._linear_predictor
        return Predictor(_guarded(raw), link.quantity)

    def categorical(self, names: Sequence[Hashable]) -> set[int]:
        if "TransformedTargetRegressor" in self.kinds:
            return libraries.adapt(self.model.regressor_).categorical(names)
        if "CalibratedClassifierCV" in self.kinds:
            inner = self.model.calibrated_classifiers_[0].estimator
            return libraries.adapt(inner).categorical(names)
        return self.trees.categorical(names) if self.trees else set()

    def walking_cost(self) -> float:
        if self.layered:
            return WALKING_COST
        return 0.2 if isinstance(self.trees, sklearn_trees.Histogram) else 1

    def reading_cost(self) -> float | None:
        return self.trees.cost() if self.trees else READING_COST if self.layered else None

    def forest(self, names: Sequence[Hashable], link: bool) -> Forest:
        if self.trees is None:
            return super().forest(names, link)
        require_stock(self.model, "sklearn")
        own_link = self._link()
        if own_link is None and (link or hasattr(self.model, "_loss")):
            raise Unreadable(f"{type(self.model).__name__} has no link that feffects knows")
        return self.trees.read(names, None if link or own_link is None else own_link.inverse)

    def network(self, names: Sequence[Hashable], link: bool) -> Network:
        if not self.layered:
            return super().network(names, link)
        require_stock(self.model, "sklearn")
        if self.model.n_features_in_ != len(names):
            raise Unreadable(OTHER_COLUMNS)
        own_link = self._link()
        if not link and self.kinds & sklearn_layers.LINEAR and not self._ends_in(own_link):
            raise Unreadable(f"{type(self.model).__name__} has no link that feffects knows")
        inverse = None if link or own_link is None else own_link.inverse
        return sklearn_layers.read(self.model, self.kinds, inverse)

    def _ends_in(self, link: links.Link | None) -> bool:
        """Whether a linear model only applies this link. Probes cannot tell if it is saturated."""
        model = self.model
        if not hasattr(model, "predict_proba"):
            return link is not None or "_GeneralizedLinearRegressor" not in self.kinds
        scheme = getattr(model, "multi_class", None)
        if len(model.classes_) == 2:
            return link is links.LOGIT and scheme != "multinomial"
        against_the_rest = scheme == "ovr" or getattr(model, "solver", None) == "liblinear"
        return link is links.SOFTMAX and not against_the_rest

    def _link(self) -> links.Link | None:
        model = self.model
        if self.kinds & {"BaseGradientBoosting", "BaseHistGradientBoosting"}:
            return LINKS.get(type(model._loss.link).__name__)
        if "_GeneralizedLinearRegressor" in self.kinds:
            return LINKS.get(type(model._base_loss.link).__name__)
        if self.kinds & {"LogisticRegression", "LinearDiscriminantAnalysis"}:
            return links.LOGIT if len(model.classes_) == 2 else links.SOFTMAX
        if "SGDClassifier" in self.kinds and model.loss == "log_loss":
            return links.LOGIT
        return None

    def _columns_are_not_classes(self, predictor: Predictor) -> bool:
        """Whether there is a column per yes-or-no label, or per pair of classes."""
        model = self.model
        binarizer = getattr(model, "label_binarizer_", getattr(model, "_label_binarizer", None))
        pairwise = getattr(model, "decision_function_shape", None) == "ovo"
        return (
            "ClassifierChain" in self.kinds
            or getattr(binarizer, "y_type_", "").startswith("multilabel")
            or (pairwise and predictor.quantity != "probability" and len(model.classes_) > 2)
        )


def _require_fitted(model: Any) -> None:
    from sklearn.exceptions import NotFittedError
    from sklearn.utils.validation import check_is_fitted

    # Someone else's `fit` may leave no state to show, and the model work all the same.
    if getattr(getattr(model, "fit", None), "__module__", "").startswith("sklearn."):
        try:
            check_is_fitted(model)
        except NotFittedError:
            raise unfitted(model) from None


def _guarded(method: Callable[[Any], Any]) -> Callable[[Any], Any]:
    """An estimator reads its input as a Pipeline without steps does."""
    return partial(pipelines.run, (), method)


def _side_by_side(call: Callable[[Any], Any], table: Any) -> np.ndarray:
    return np.hstack(call(table))
