"""Making up for what a sample of the rows misses: levels, missing values and whole bins."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from feffects.data.axis import Axis, Continuous
from feffects.data.continuous import without_empty
from feffects.data.rows import MemorySource, Rows
from feffects.methods.job import Job

_STAND_INS = 3


def cover(job: Job, axes: Sequence[Axis]) -> tuple[list[Axis], dict[int, Rows]]:
    """Axes with no bin that the evaluated rows leave empty, and extra rows for each column."""
    sample = job.evaluated
    if sample.n_rows == job.source.n_rows:
        return list(axes), {}
    assert isinstance(sample, MemorySource)
    missed = {}
    for axis in axes:
        wanted = np.arange(
            -bool(axis.n_missing), 1 if isinstance(axis, Continuous) else len(axis.default)
        )
        if len(absent := np.setdiff1d(wanted, _strata(axis, sample.rows))):
            missed[axis] = absent

    extras = {}
    if missed:
        found = job.source.map(lambda rows: [_stand_ins(a, rows, own) for a, own in missed.items()])
        for (axis, absent), parts in zip(missed.items(), zip(*found, strict=True), strict=True):
            first, *rest = (part for part in parts if len(part))
            extras[axis.column] = _stand_ins(axis, first.stack(rest), absent)

    def trimmed(axis: Axis) -> Axis:
        if not isinstance(axis, Continuous):
            return axis
        parts = [sample.rows, *([extras[axis.column]] if axis.column in extras else [])]
        x = np.concatenate([axis.read(rows.column(axis.column)) for rows in parts])
        counts = np.bincount(axis.cells(x, axis.edges) + 1, minlength=len(axis.edges))[1:]
        return replace(axis, edges=without_empty(axis.edges, counts))

    return [trimmed(axis) for axis in axes], extras


def _strata(axis: Axis, rows: Rows) -> np.ndarray:
    """Each row's level, or 0 inside the limits; -1 if it is missing; -2 otherwise."""
    x = axis.read(rows.column(axis.column))
    cells = axis.cells(x, axis.default[[0, -1]])
    return np.where(cells >= 0, cells, np.isnan(x) - 2)


def _stand_ins(axis: Axis, rows: Rows, wanted: np.ndarray) -> Rows:
    return rows.first_of(_strata(axis, rows), wanted, _STAND_INS)
