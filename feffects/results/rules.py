"""The rules of regions: as text for people, and as JSON from which rows can be picked again."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, replace
from decimal import ROUND_CEILING, Decimal
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from feffects.checks import listed
from feffects.data.columns import is_number, is_time, labels_of
from feffects.data.inputs import find, open_source
from feffects.data.rows import Rows
from feffects.results.labels import storable_name

_LEVELS_SHOWN = 8


@dataclass(frozen=True)
class Condition:
    """On one column: its value is among `levels`, or in (`above`, `at_most`], or is missing."""

    feature: Any
    missing: bool = False  # Whether rows without a value meet it.
    levels: list[Any] | None = None
    above: Any = None
    at_most: Any = None

    @classmethod
    def present(cls, feature: Any) -> "Condition":
        return cls(storable_name(feature))

    @classmethod
    def among(cls, feature: Any, levels: Iterable[Any], missing: bool) -> "Condition":
        return cls(storable_name(feature), missing, [_spelt(level) for level in levels])

    @classmethod
    def cut(cls, feature: Any, low: Any, high: Any, lower: bool, missing: bool) -> "Condition":
        """One side of the roundest threshold that is at least `low` and less than `high`."""
        side = {"at_most" if lower else "above": _roundest(low, high)}
        return cls(storable_name(feature), missing, **side)

    def within(self, outer: "Condition") -> "Condition | None":
        """This and an earlier condition as one, if they are on the same column."""
        if outer.feature != self.feature:
            return None
        if self.levels is not None:
            return self
        limits = ("levels", "above", "at_most")
        bounds = {name: getattr(outer, name) for name in limits if getattr(self, name) is None}
        return replace(self, missing=self.missing and outer.missing, **bounds)

    def holds(self, column: pd.Index) -> np.ndarray:
        if self.levels is not None:
            codes, values = pd.factorize(column)
            labels = [_spelt(value) for value in labels_of(values)]
            if labels and self.levels and not _textual(labels) & _textual(self.levels):
                raise self._misfit(labels[0])
            wanted = [label in self.levels for label in labels]
            return np.append(wanted, self.missing).astype(bool)[codes]
        met = ~column.isna()
        bound = self.at_most if self.above is None else self.above
        if bound is not None and not (is_time if isinstance(bound, str) else is_number)(column):
            if met.any():
                raise self._misfit(column[met.argmax()])
            return np.full(len(column), self.missing)
        if self.above is not None:
            met &= column > self.above
        if self.at_most is not None:
            met &= column <= self.at_most
        return np.where(column.isna(), self.missing, met)

    def _misfit(self, value: Any) -> ValueError:
        return ValueError(
            f"The rule '{self}' does not suit X, whose {self.feature!r} holds {value!r}. "
            "Give the column the dtype that it had when the regions were found."
        )

    def __str__(self) -> str:
        name = self.feature
        if self.levels is not None:
            if not self.levels:
                return f"{name} is missing"
            shown = [_shown(level) for level in self.levels[:_LEVELS_SHOWN]]
            if len(self.levels) > _LEVELS_SHOWN:
                shown.append(f"and {len(self.levels) - _LEVELS_SHOWN} more")
            text = (
                f"{name} = {shown[0]}" if len(shown) == 1 else f"{name} in {{{', '.join(shown)}}}"
            )
        elif self.at_most is None:
            text = (
                f"{name} is not missing" if self.above is None else f"{name} > {_shown(self.above)}"
            )
        else:
            text = "" if self.above is None else f"{_shown(self.above)} < "
            text += f"{name} <= {_shown(self.at_most)}"
        return f"({text} or missing)" if self.missing else text


def narrowed(conditions: Sequence[Condition], new: Condition) -> tuple[Condition, ...]:
    for k, outer in enumerate(conditions):
        if both := new.within(outer):
            return (*conditions[:k], both, *conditions[k + 1 :])
    return (*conditions, new)


def as_text(conditions: Sequence[Condition]) -> str:
    return " and ".join(map(str, conditions)) or "all rows"


def as_json(conditions: Sequence[Condition]) -> str:
    return json.dumps([asdict(condition) for condition in conditions])


def mask(result: xr.Dataset, X: Any, region: int) -> np.ndarray:
    """Which rows of X are in a region."""
    conditions = conditions_of(result, region)
    return np.concatenate(list(open_source(X).map(lambda rows: meeting(rows, conditions))))


def conditions_of(result: xr.Dataset, region: int) -> list[Condition]:
    if "conditions" not in result.coords:
        raise ValueError("Only a result of feffects.regions has regions to select rows by.")
    known = np.atleast_1d(result["region"].values).tolist()
    if np.ndim(region) or region not in known:
        raise ValueError(f"region={region!r} is not one of this result's: {listed(known)}.")
    stored = json.loads(np.atleast_1d(result["conditions"].values)[known.index(region)])
    return [Condition(**each) for each in stored]


def meeting(rows: Rows, conditions: Sequence[Condition]) -> np.ndarray:
    names = {storable_name(name): name for name in rows.whole.names}
    met = np.ones(len(rows), bool)
    for each in conditions:
        met &= each.holds(rows.column(find(rows.whole, names.get(each.feature, each.feature), "X")))
    return met


def _textual(labels: Iterable[Any]) -> set[bool]:
    return {isinstance(label, str) for label in labels}


def _spelt(label: Any) -> Any:
    """A label as JSON holds it."""
    label = label.item() if isinstance(label, np.generic) else label
    return label if isinstance(label, str | int | float) else str(label)


def _shown(value: Any) -> str:
    text = str(value)
    return text.removesuffix(".0") if isinstance(value, float) else text.removesuffix(" 00:00:00")


def _roundest(low: Any, high: Any) -> Any:
    if is_time(pd.Index([low])):
        zone = getattr(low, "tz", None)
        local = low.tz_localize(None) if zone else low
        for unit in ("D", "h", "min", "s"):
            # An hour that a zone skips or repeats gives NaT, which fails the comparison.
            candidate = local.ceil(unit)
            if zone:
                candidate = candidate.tz_localize(zone, ambiguous="NaT", nonexistent="NaT")
            if low <= candidate < high:
                return str(candidate)
        return str(low)
    low, high = _spelt(low), _spelt(high)
    if low <= 0 < high:
        return 0
    if isinstance(low, int):
        return low
    low = 2 * high - 1 if np.isinf(low) else low
    exact = Decimal(repr(low))
    for digits in range(17):
        place = Decimal(1).scaleb(exact.adjusted() + 1 - digits)
        if low <= (candidate := float(exact.quantize(place, ROUND_CEILING))) < high:
            return candidate
    return low
