"""What the engines that answer from a replica share: chiefly, checking it against the model."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

import numpy as np

from feffects.data.table import Table
from feffects.models.engine import Engine, is_single_precision
from feffects.models.model import checked
from feffects.models.replica import Replica, Unreadable, dense, unless_broken
from feffects.models.sweep import Sweep

BLENDED_ROWS = 256


class StandIn(Engine, ABC):
    replica: Replica
    probes: int

    @abstractmethod
    def _raw(self, encoded: np.ndarray) -> np.ndarray:
        """The replica's output before the link, from (row, encoded column)."""

    def _respond(self, raw: np.ndarray) -> np.ndarray:
        link = self.replica.inverse_link
        with unless_broken():
            return self.model.outputs.pick(raw if link is None else checked(link(raw), "its link"))

    def _mixing_rows(self, blends_per_row: int) -> int:
        # The background is encoded again for each block.
        return max(super()._mixing_rows(blends_per_row), BLENDED_ROWS)

    def _check(self, both: Table, encoded: Any, n_rows: int, odd: np.ndarray) -> None:
        """Probe with the `odd` rows, and with blends of the first `n_rows` and the others.

        Blending after encoding also tests that each column is encoded on its own.
        """
        generator = np.random.default_rng(0)
        rows = np.append(odd, generator.integers(n_rows, size=self.probes))
        partners = n_rows + np.resize(generator.permutation(len(both) - n_rows), len(rows))
        own = generator.random((len(rows), self.n_columns)) < 0.5
        own[: len(odd)] = True
        with unless_broken():
            expected = Engine._call(self, both.blend(rows, partners, own))
        own = own[:, self.replica.source]
        probes = np.where(own, dense(encoded[rows]), dense(encoded[partners]))
        found = self._respond(self._raw(probes))
        tolerance = (1e-5 if is_single_precision(expected) else 1e-10) * abs(expected).max()
        if found.shape != expected.shape or not (abs(found - expected) <= tolerance).all():
            raise Unreadable(f"its {self.name}, as read, do not give its own predictions")


def settings_table(table: Table, sweeps: Sequence[Sweep]) -> Table:
    """Every sweep's settings in one short table, as columns are encoded one by one."""
    steps = np.arange(max(map(len, sweeps)))
    changes: dict[int, Table] = {}
    for sweep in sweeps:
        changes |= sweep.changes(steps % len(sweep))
    return table.edited(np.zeros_like(steps), changes)
