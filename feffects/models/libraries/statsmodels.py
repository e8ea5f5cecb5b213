"""statsmodels' results, fitted from a formula or from arrays."""

import re
from collections.abc import Hashable, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from feffects.models.libraries import tables
from feffects.models.libraries.base import Adapter, Predictor, lineage, unfitted

# C(x), C(x, ...) and C(Q("x")), but not C(x > 0), which leaves x a number.
CATEGORY = re.compile(r"""\bC\(\s*(?:Q\(["'](.+?)["']\)|`(.+?)`|(\w+))\s*[,)]""")


def adapt(model: Any) -> Adapter:
    if "Model" in lineage(model, "statsmodels"):
        raise unfitted(model, "Pass the results that its fit method returns.")
    return Results(model)


class Results(Adapter):
    def __init__(self, model: Any) -> None:
        super().__init__(model)
        self.kinds = lineage(model.model, "statsmodels")
        self.formula = getattr(model.model, "formula", None) is not None

    def response(self) -> Predictor:
        classes = self._classes()
        binomial = "GLM" in self.kinds and type(self.model.model.family).__name__ == "Binomial"
        quantity = "probability" if binomial or classes is not None else "prediction"
        return Predictor(self._predict, quantity, classes)

    def link(self) -> Predictor | None:
        if "GLM" in self.kinds:
            link = type(self.model.model.family.link).__name__.lower()
            quantity = {"logit": "log-odds", "log": "log mean"}.get(link, "linear predictor")
        elif self.kinds & {"Logit", "MNLogit"}:
            quantity = "log-odds"
        elif self.kinds & {"GenericZeroInflated", "TruncatedLFGeneric", "HurdleCountModel"}:
            return None  # their mean is not a function of one linear predictor
        elif "DiscreteModel" in self.kinds:
            quantity = "log mean" if "CountModel" in self.kinds else "linear predictor"
        else:
            return None
        return Predictor(partial(self._predict, which="linear"), quantity, self._classes())

    def categorical(self, names: Sequence[Hashable]) -> set[int]:
        terms = " ".join(self.model.model.exog_names) if self.formula else ""
        wrapped = {"".join(groups) for groups in CATEGORY.findall(terms)}
        return {j for j, name in enumerate(names) if name in wrapped}

    def _classes(self) -> Sequence[Hashable] | None:
        model = self.model.model
        if "MultinomialModel" in self.kinds:
            return [model._ynames_map[j] for j in range(model.J)]
        if "OrderedModel" in self.kinds:
            return list(model.labels)
        return range(2) if "BinaryModel" in self.kinds else None

    def _predict(self, table: Any, **options: str) -> np.ndarray:
        if tables.is_arrow(table):
            table = tables.to_pandas(table)
        if not self.formula:
            table = self._design(table)
        elif isinstance(table, pd.DataFrame):
            # Incomplete rows are dropped and put back by label, so labels must be unique.
            table = tables.without_nullables(table).reset_index(drop=True)
        else:
            table = pd.DataFrame(table).rename(columns="x{}".format).infer_objects()
        return np.asarray(self.model.predict(table, **options))

    def _design(self, table: Any) -> np.ndarray:
        """The columns in the order of the fit, with its constant if X comes without."""
        data = self.model.model.data
        fitted = list(getattr(data.orig_exog, "columns", ()))
        constant = data.const_idx
        if isinstance(table, pd.DataFrame):
            present = [name for name in fitted if name in table.columns]
            absent = [j for j, name in enumerate(fitted) if name not in table.columns]
            if present and absent in ([], [constant]):
                table = table[present]
        design = tables.stack(tables.columns(table))
        if constant is not None and design.shape[1] == data.exog.shape[1] - 1:
            return np.insert(design, constant, data.exog[0, constant], axis=1)
        return design
