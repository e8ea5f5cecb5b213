"""Growing the tree of regions, and putting each split into the user's own terms."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from feffects.checks import MAX_LEVELS
from feffects.data.columns import labels_of, level_codes
from feffects.data.features import infer_kind
from feffects.data.inputs import per_column
from feffects.data.rows import Rows
from feffects.estimators.base import Contrast
from feffects.estimators.search import Search, Splitter
from feffects.methods.job import Job
from feffects.results.rules import Condition, narrowed


@dataclass(frozen=True)
class Region:
    members: np.ndarray  # Among the evaluated rows.
    conditions: tuple[Condition, ...] = ()
    parent: int = -1
    depth: int = 0


@dataclass(frozen=True)
class Stopping:
    max_depth: int
    min_rows: int
    min_drop: float  # Of the region's own score.
    negligible: float  # Of the root's.


@dataclass(frozen=True)
class Column(Splitter):
    name: Hashable
    values: pd.Index  # By rank.
    as_levels: bool
    # The ranks that X has, with -1 for missing, if the search sees only a sample of it.
    elsewhere: np.ndarray

    def conditions(self, left: np.ndarray) -> list[Condition]:
        """What sets apart the rows on the `left`, and the others."""
        sides = [np.unique(self.ranks[left]), np.unique(self.ranks[~left])]
        larger = int(left.mean() < 0.5)  # Takes what the sample lacks, so that X is split whole.
        sides[larger] = np.union1d(sides[larger], np.setdiff1d(self.elsewhere, self.ranks))
        missing, observed = [bool(side[0] < 0) for side in sides], [s[s >= 0] for s in sides]
        if not all(map(len, observed)):
            has_value, has_none = Condition.present(self.name), Condition.among(self.name, [], True)
            return [has_value if len(side) else has_none for side in observed]
        if self.as_levels:
            levels = [self.values[side] for side in observed]
            return [Condition.among(self.name, levels[k], missing[k]) for k in (0, 1)]
        low, high = self.values[observed[0][-1]], self.values[observed[1][0]]
        return [Condition.cut(self.name, low, high, k == 0, missing[k]) for k in (0, 1)]


def splitters_of(job: Job, rows: Rows, columns: Sequence[int]) -> list[Column]:
    declared = per_column(job.header, "kind", job.options["kind"]) or {}
    sampled, found = job.evaluated.n_rows < job.source.n_rows, []
    tallies = job.source.tallies(columns, job.seed, job.column_threads)
    for j, tally in zip(columns, tallies, strict=True):
        nominal = (declared.get(j) or infer_kind(tally, j in job.categorical)) == "nominal"
        as_levels = nominal or isinstance(tally.values, pd.CategoricalIndex)
        if as_levels and (len(tally.values) > MAX_LEVELS or tally.sampled):
            continue  # An ID makes no rule.
        if as_levels:
            values = labels_of(tally.values)
            ranks = level_codes(rows.column(j), values)
        else:
            ranks, values = pd.factorize(rows.column(j), sort=True)
        elsewhere = (
            np.arange(-bool(tally.n_missing), len(values) * as_levels) if sampled else ranks[:0]
        )
        found.append(Column(ranks, nominal, job.header.names[j], values, as_levels, elsewhere))
    return found


def grow(
    root: Region, contrast: Contrast, rows: Rows, columns: Sequence[Column], stopping: Stopping
) -> list[Region]:
    """Breadth first, so that a region comes after its parent and beside its sibling."""
    regions, root_score = [root], None
    for number, region in enumerate(regions):
        members = region.members
        if region.depth == stopping.max_depth or len(members) < 2 * stopping.min_rows:
            continue
        cell, y, x, weights = contrast
        own = Contrast(cell[members], y[members], None if x is None else x[members], weights)
        search = Search(own, rows.only(members), stopping.min_rows)
        root_score = root_score or search.score
        least = max(stopping.min_drop * search.score, stopping.negligible * root_score)
        if search.score <= stopping.negligible * root_score:
            continue
        split = search.best([replace(each, ranks=each.ranks[members]) for each in columns])
        if split is None or split.gain < least or search.is_trend(split.gain):
            continue
        assert isinstance(split.splitter, Column)
        sides = members[split.left], members[~split.left]
        for side, condition in zip(sides, split.splitter.conditions(split.left), strict=True):
            regions.append(
                Region(side, narrowed(region.conditions, condition), number, region.depth + 1)
            )
    return regions
