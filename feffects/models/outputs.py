"""Which of a model's outputs are explained, and what they are called."""

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from feffects.checks import listed, suggestion


class Outputs:
    """Learns the outputs from the first answer, so that no row is predicted only to count them."""

    def __init__(self, quantity: str, classes: Sequence[Hashable] | None, wanted: Any) -> None:
        self.quantity, self.wanted = quantity, wanted
        self.classes = None if classes is None else pd.Index(classes).tolist()
        self.names: list[Hashable] | None = None
        if self.classes is not None and wanted is not None:
            self._index(self.classes)

    @property
    def count(self) -> int | None:
        """How many outputs `pick` gives, if that is known yet."""
        names = self.names or self.classes
        if self.wanted is not None or self._binary:
            return 1
        return None if names is None else len(names)

    @property
    def labels(self) -> list[Hashable]:
        """The labels of the picked outputs: none for a model that has only one."""
        assert self.names is not None
        if self.wanted is not None or self._binary:
            return [self.names[self._index(self.names)]]
        return self.names if len(self.names) > 1 else []

    def pick(self, values: np.ndarray, names: Any = None, change: bool = False) -> np.ndarray:
        """The wanted part of the last axis. `change` is for slopes and Shapley values."""
        width = values.shape[-1]
        if self._binary and width == 1:
            self.names = self.classes
            if self._index(self.names) == 1:
                return values
            return 1 - values if self.quantity == "probability" and not change else -values
        if self.names is None:
            if self.classes is not None and len(self.classes) != width:
                self.classes = None
            self.names = self.classes or (list(range(width)) if names is None else list(names))
        if width != len(self.names):
            raise ValueError(f"The model gave {len(self.names)} outputs, and later {width}.")
        if self.wanted is None and not self._binary:
            return values
        return values[..., self._index(self.names), None]

    @property
    def _binary(self) -> bool:
        return self.classes is not None and len(self.classes) == 2

    def _index(self, names: Any) -> int:
        if self.wanted is None:
            return 1
        if np.ndim(self.wanted) or self.wanted not in names:
            raise ValueError(
                f"output={self.wanted!r} is not one of the model's outputs: {listed(names)}."
                f"{suggestion(self.wanted, names)}"
            )
        return names.index(self.wanted)
