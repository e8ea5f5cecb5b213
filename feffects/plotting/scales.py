"""Where a feature's values lie along an axis, and how that axis is marked."""

from abc import ABC, abstractmethod

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib import dates
from matplotlib.axis import Axis

from feffects.plotting.canvas import room, round_ticks
from feffects.plotting.text import LETTER, LINE, font_size, literal, shortened, spelt, wrapped

_PER_DAY = {"days": 1, "hours": 24, "minutes": 1440, "seconds": 86_400, "ms": 86_400_000}
_LONGEST_TICK = 22


class Scale(ABC):
    places: np.ndarray  # Of the coordinate's values, in their own order.
    note = ""

    def __init__(self, coordinate: xr.Variable, name: object) -> None:
        if not coordinate.ndim or not coordinate.size:
            raise ValueError(
                f"{'No' if coordinate.ndim else 'Only one'} value of {name!r} is selected, which "
                "leaves no axis to plot along. Select with a list or a slice that holds some."
            )
        self.values, self.attrs = coordinate.values, coordinate.attrs
        self.name, self.unit = str(self.attrs.get("long_name", name)), self.attrs.get("units")
        if self.values.dtype.kind == "M":
            self.unit = self.attrs.get("timezone")

    @property
    def label(self) -> str:
        return f"{self.name} [{self.unit}]" if self.unit else self.name

    @property
    @abstractmethod
    def span(self) -> tuple[float, float]:
        """The stretch of the axis that the values take."""

    @abstractmethod
    def place(self, values: np.ndarray) -> np.ndarray:
        """NaN for a value that has no place."""

    @abstractmethod
    def mark(self, axis: Axis) -> float:
        """Set the ticks, and return how many points deeper than one line their labels are."""

    def cells(self) -> np.ndarray:
        """Edges around the sorted places, halfway between neighbours."""
        places = np.sort(self.places)
        return np.concatenate([[self.span[0]], (places[1:] + places[:-1]) / 2, [self.span[1]]])


class Numbers(Scale):
    """Numbers, times and durations."""

    def __init__(self, coordinate: xr.Variable, name: object) -> None:
        super().__init__(coordinate, name)
        self.stretch = 1  # Axis units in one unit of a slope.
        if self.values.dtype.kind == "m":
            days = np.abs(self.place(self.values)).max()
            self.unit = next((unit for unit, n in _PER_DAY.items() if days * n >= 3), "ms")
            self.stretch = _PER_DAY[self.unit]
        self.places = self.place(self.values)

    @property
    def span(self) -> tuple[float, float]:
        low, high = self.places.min(), self.places.max()
        return (low, high) if low < high else (low - 0.5, high + 0.5)

    def place(self, values: np.ndarray) -> np.ndarray:
        if values.dtype.kind == "M":
            return dates.date2num(values)
        if values.dtype.kind == "m":
            return values / np.timedelta64(1, "D") * self.stretch
        return values.astype(np.float64)

    def mark(self, axis: Axis) -> float:
        count = int(np.clip(_length(axis) / (3.5 * font_size()), 4, 8))
        if self.values.dtype.kind == "M":
            zone = pd.Timestamp(0, tz=self.attrs.get("timezone", "UTC")).tzinfo
            axis.axis_date(zone)
            locator = dates.AutoDateLocator(zone, minticks=2, maxticks=max(count, 5))
            axis.set_major_locator(locator)
            axis.set_major_formatter(dates.ConciseDateFormatter(locator, zone))
        elif axis.get_scale() == "linear":
            short = 0.1 < np.ptp(self.span) < 5000 and np.abs(self.span).max() < 5000
            axis.set_major_locator(round_ticks(count if short else count * 2 // 3))
        return 0


class Levels(Scale):
    def __init__(self, coordinate: xr.Variable, name: object, places: np.ndarray) -> None:
        super().__init__(coordinate, name)
        self.places, self.texts = places.astype(np.float64), spelt(self.values, self.attrs)
        gaps = np.diff(np.unique(self.places))
        # Two close levels must not make every bar a hair.
        self.gap = max(gaps.min(), gaps.mean() / 6) if len(gaps) else 1.0

    @property
    def span(self) -> tuple[float, float]:
        return self.places.min() - self.gap / 2, self.places.max() + self.gap / 2

    def place(self, values: np.ndarray) -> np.ndarray:
        # Beside a missing value, booleans are stored as numbers.
        levels = self.values.astype(values.dtype) if self.values.dtype == bool else self.values
        places = pd.Series(self.places, levels)
        return places[~places.index.duplicated()].reindex(values).to_numpy()

    def mark(self, axis: Axis) -> float:
        size, order = font_size(), self.places.argsort()
        places, texts = self.places[order], [self.texts[k] for k in order]
        points = _length(axis) / np.ptp(self.span)  # For one unit of the axis.
        slot, letter = self.gap * points, LETTER * size
        is_number = self.values.dtype.kind in "iuf" and np.array_equal(self.values, self.places)
        longest, angle, depth = max(map(len, texts)), 0, 0.0
        if axis.axis_name == "y":  # type: ignore[attr-defined]
            texts, needed = list(map(literal, shortened(texts, _LONGEST_TICK))), size * 1.1
        elif is_number or (longest + 0.5) * letter <= slot:
            texts, needed = list(map(literal, texts)), (longest + 0.5) * letter
        elif _wraps(texts, slot / letter - 1):
            texts = [wrapped(text, slot - letter, size) for text in texts]
            needed, depth = 0, size * LINE * max(text.count("\n") for text in texts)
        else:
            most = int(np.clip(room(axis.axes)[1] / 2 / letter, 10, _LONGEST_TICK))
            texts, needed = list(map(literal, shortened(texts, most))), size * 1.05
            angle = 40 if slot > 2 * size else 90
            depth = min(longest, most) * letter * np.sin(np.radians(angle))
        if slot < needed / 2:  # If most labels must go, the rest may as well breathe.
            needed *= 1.5
        kept = [0]
        for k in range(1, len(places)):
            if (places[k] - places[kept[-1]]) * points >= needed:
                kept.append(k)
        if len(kept) < len(places) and not is_number:
            self.note = f"{len(kept)} of {len(places):,} levels are labelled."
        slanted: dict = {"ha": "right", "rotation_mode": "anchor"} if angle == 40 else {}
        axis.set_ticks(places[kept], [texts[k] for k in kept], rotation=angle, **slanted)
        return depth


def _length(axis: Axis) -> float:
    return room(axis.axes)[int(axis.axis_name == "y")]  # type: ignore[attr-defined]


def _wraps(texts: list[str], letters: float) -> bool:
    """Whether every text goes in about three lines, with no word broken."""
    longest_word = max(len(word) for text in texts for word in text.split(" "))
    return letters >= max(longest_word, max(map(len, texts)) / 2.5, 8)
