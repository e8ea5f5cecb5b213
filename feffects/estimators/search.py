"""The search for the split of some rows that most reduces their heterogeneity."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from feffects import kernels
from feffects.data.rows import Rows
from feffects.estimators.base import Contrast
from feffects.estimators.moments import Moments, ratio

_BUCKETS = 32
_EXCEPTIONS = 6
# Taking the nearest of three comparisons understates a true variance about threefold.
_SLACK = 8


@dataclass(frozen=True)
class Splitter:
    """A column that rows may be split on."""

    ranks: np.ndarray  # Of each row's value among the distinct ones, or -1 if it is missing.
    nominal: bool


@dataclass(frozen=True)
class Split:
    gain: float
    splitter: Splitter
    left: np.ndarray  # Which of the rows go left.
    window: tuple[int, int] | None = None  # The ranks (above, up to) where a finer cut may lie.


class Search:
    """Over the rows of one region. The score is the region's share of the root's heterogeneity."""

    def __init__(self, contrast: Contrast, rows: Rows, min_rows: int) -> None:
        self.contrast, self.rows, self.min_rows = contrast, rows, min_rows
        self.score = self._scan(self._moments(np.zeros(len(rows), np.int64), 1), np.zeros(1, int))[
            1
        ]

    def best(self, splitters: Sequence[Splitter]) -> Split | None:
        rough = filter(None, map(self._beyond_chance, splitters))
        leaders = sorted(rough, key=lambda split: -split.gain)[:3]
        # A cut between buckets is within a few percent of the best one, so only near rivals go on.
        rivals = (self._refined(split) for split in leaders if split.gain > 0.7 * leaders[0].gain)
        return max(rivals, key=lambda split: split.gain, default=None)

    def _beyond_chance(self, splitter: Splitter) -> Split | None:
        """Among many levels some set always seems to differ. Shuffling them shows how much."""
        split = self._on(splitter, None)
        if split is None or not splitter.nominal or splitter.ranks.max() < len(self.rows) / 500:
            return split
        generator = np.random.default_rng(0)
        shuffled = (Splitter(generator.permutation(splitter.ranks), True) for _ in range(3))
        chance = max((s.gain for s in (self._on(each, None) for each in shuffled) if s), default=0)
        return replace(split, gain=split.gain - chance) if split.gain > chance else None

    def _refined(self, split: Split) -> Split:
        while split.window is not None:
            split = self._on(split.splitter, split.window) or replace(split, window=None)
        return split

    def is_trend(self, gain: float) -> bool:
        """Whether a gain must come from cutting a bent trend, and not from rows that differ.

        However the local effect bends or steps along x, a row is close to one of its neighbours,
        or to the line between them. Only a few rows, in sparse tails, are exceptions.
        """
        cell, y, x, weights = self.contrast
        if x is None:
            return False
        order = np.random.default_rng(0).permutation(np.flatnonzero(cell >= 0))  # For ties.
        order = order[x[order].argsort(kind="stable")]
        gaps, steps = np.diff(x[order])[:, None], np.diff(y[order], axis=0)
        off_line = steps[:-1] - ratio(gaps[:-1], gaps[:-1] + gaps[1:], 0.5) * (
            steps[:-1] + steps[1:]
        )
        squares = np.min(np.square([steps[:-1], steps[1:], off_line]), axis=0)
        scores = (weights[cell[order[1:-1]]] * squares).sum(axis=1)
        if self.rows.weights is not None:
            scores *= self.rows.weights[order[1:-1]]
        exceptions = min(_EXCEPTIONS, self.min_rows // 3)
        return gain > _SLACK * np.sort(scores)[: len(scores) - exceptions].sum()

    def _on(self, splitter: Splitter, window: tuple[int, int] | None) -> Split | None:
        """The best cut between buckets of ranks."""
        ranks = splitter.ranks
        counts = np.bincount(ranks + 1)[1:]
        present = np.flatnonzero(counts)
        if not len(present):
            return None
        ends = present if splitter.nominal else self._bucket_ends(counts, present, window)
        of_rank = np.append(ends.searchsorted(np.arange(len(counts))), len(ends))
        bucket = of_rank[ranks]  # Missing values have the last.
        buckets = self._moments(bucket, len(ends) + 1)
        sizes = np.bincount(bucket, minlength=len(ends) + 1)

        every = np.arange(len(ends) + 1)
        if splitter.nominal:
            orders = self._principal_orders(buckets)
        else:
            orders = [every, np.roll(every, 1)] if sizes[-1] else [every]
        best, chosen = 0.0, None
        for order in orders:
            on_left = sizes[order].cumsum()[:-1]
            allowed = (on_left >= self.min_rows) & (len(ranks) - on_left >= self.min_rows)
            gains = np.where(allowed, self._scan(buckets, order)[0], 0)
            if gains.max() > best:
                best, chosen = gains.max(), order[: gains.argmax() + 1]
        if chosen is None:
            return None
        split, last = Split(best, splitter, np.isin(every, chosen)[bucket]), chosen[-1]
        if splitter.nominal or last >= len(ends) - 1:
            return split
        around = (ends[last - 1] if last else -1, ends[last + 1])
        if window is not None:
            around = max(around[0], window[0]), min(around[1], window[1])
        finer = np.count_nonzero(counts[around[0] + 1 : around[1] + 1]) > 2 and around != window
        return replace(split, window=around) if finer else split

    def _bucket_ends(
        self, counts: np.ndarray, present: np.ndarray, window: tuple[int, int] | None
    ) -> np.ndarray:
        """The highest rank in each bucket. Those beyond the window make one bucket on each side."""
        inner = (
            present if window is None else present[(present > window[0]) & (present <= window[1])]
        )
        ends = inner
        if len(inner) > _BUCKETS:
            # Half the cuts part the rows evenly and half the values, in case some values are heavy.
            steps, below = np.arange(1, _BUCKETS // 2) / (_BUCKETS // 2), counts[inner].cumsum()
            by_rows = below.searchsorted(steps * below[-1])
            ends = inner[np.append(by_rows, ((steps - 1 / _BUCKETS) * len(inner)).astype(int))]
        outer = [] if window is None or window[0] < 0 else [window[0]]
        return np.unique(np.concatenate([ends, [*outer, inner[-1], present[-1]]]))

    def _principal_orders(self, buckets: Moments) -> list[np.ndarray]:
        """Levels sorted along each of the main directions in which their local effects differ."""
        whole = buckets.pooled()
        offsets = buckets.mean - whole.mean - whole.trend * (buckets.mean_u - whole.mean_u)
        scaled = (offsets * np.sqrt(buckets.weight * self.contrast.weights)).reshape(
            len(offsets), -1
        )
        scores = np.linalg.svd(scaled, full_matrices=False)[0][:, :3]
        scores = ratio(scores, np.sqrt(buckets.weight.sum(axis=1)))
        return list(scores.argsort(axis=0).T)

    def _moments(self, bucket: np.ndarray, n_buckets: int) -> Moments:
        cell, y, x, weights = self.contrast
        return Moments.of(replace(self.rows, groups=bucket), (n_buckets, len(weights)), cell, y, x)

    def _scan(self, buckets: Moments, order: np.ndarray) -> tuple[np.ndarray, float]:
        gains, weights = np.zeros(len(order) - 1), kernels.plain(self.contrast.weights)
        return gains, kernels.splits.scan(
            buckets.state, kernels.plain(order, np.int64), weights, gains
        )
