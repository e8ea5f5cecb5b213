"""The steps that every method takes: local effects in blocks, their moments, and the Dataset."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial, reduce
from operator import add
from typing import Any, TypeVar

import numpy as np
import xarray as xr

from feffects.checks import check_choice
from feffects.data.axis import Axis
from feffects.data.rows import MemorySource, Rows, Source
from feffects.estimators.base import CENTERINGS, Curve, Estimator, Local, Summary
from feffects.estimators.binned import Binned
from feffects.estimators.moments import Moments
from feffects.estimators.occupancy import Occupancy, cuts_for, occupancies
from feffects.methods.coverage import cover
from feffects.methods.job import Job
from feffects.models.engine import Engine
from feffects.parallel import spans, thread_map
from feffects.progress import Progress
from feffects.results.dataset import effect_dataset, labelled
from feffects.results.tree import as_tree

Result = TypeVar("Result")


@dataclass(frozen=True)
class Plan:
    """How a method gets the local effects of some features. It travels to Dask's workers."""

    estimators: Sequence[Estimator]
    local_effects: Callable[[Rows], Iterable[Local]]  # One for each estimator.
    block_rows: int
    engine: Engine | None  # None if the user has given the local effects.


@dataclass(frozen=True)
class Method:
    """A method with its own options filled in."""

    plan: Callable[[Job, Sequence[Axis]], Plan]
    axes: dict[str, Any]  # Options for `Job.axes`.
    binned: bool


def check_centering(centering: Any) -> None:
    check_choice("centering", centering, CENTERINGS)


def effects(job: Job, method: Method, features: Any) -> Any:
    """A Dataset for one feature, and a DataTree for several."""
    axes = job.axes(features, **method.axes)
    results = job.attempt(partial(datasets, job, method, axes)) if axes else []
    return results[0] if job.is_single(features) else as_tree(results, job.skipped)


def datasets(job: Job, method: Method, axes: Sequence[Axis]) -> list[xr.Dataset]:
    axes, extras = cover(job, axes) if method.binned else (axes, {})
    plan = method.plan(job, axes)
    summaries = _summarise(job, plan, job.evaluated)
    for k, axis in enumerate(axes):
        if rows := extras.get(axis.column):
            summaries[k] += _summarise(job, method.plan(job, [axis]), rows)[0]
    estimators = [e.settled(s) for e, s in zip(plan.estimators, summaries, strict=True)]
    cuts = list(map(cuts_of, estimators, summaries))
    counted = occupancies(job.source, axes, cuts, job.column_threads)
    return list(map(partial(_dataset, job, plan.engine), estimators, summaries, cuts, counted))


def _summarise(job: Job, plan: Plan, source: Source | Rows) -> list[Summary]:
    def summarised(block: Rows) -> Iterator[Summary]:
        for estimator, local in zip(plan.estimators, plan.local_effects(block), strict=True):
            yield estimator.summarise(local, block)

    return total(job, source, summarised, len(plan.estimators), plan.block_rows, plan.engine)


def total(
    job: Job,
    source: Source | Rows,
    work: Callable[[Rows], Iterable[Result]],
    count: int,
    block_rows: int,
    engine: Engine | None,
) -> list[Result]:
    """The sums over all blocks of rows of each of the `count` things that `work` yields."""
    threads = 1 if engine is None else engine.threads

    def added(parts: Iterable[list[Result]]) -> list[Result]:
        return reduce(lambda so_far, part: list(map(add, so_far, part)), parts)

    def over_blocks(rows: Rows, progress: Progress | None = None) -> list[Result]:
        def in_block(span: slice) -> list[Result]:
            results = work(rows.take(span))
            return progress.steps(results, span.stop - span.start) if progress else list(results)

        size = min(block_rows, -(-len(rows) // threads))
        return added(thread_map(in_block, spans(len(rows), size), threads))

    if isinstance(source, Rows | MemorySource):
        rows = source if isinstance(source, Rows) else source.rows
        with job.progress(len(rows) * count) as progress:
            return over_blocks(rows, progress)
    if engine is not None:  # Workers cannot tell this process what the outputs are called.
        engine.n_outputs(source.take(np.zeros(1, int)).table)
    with job.progress(source.n_rows * count) as progress:
        return added(source.map(over_blocks, lambda rows: progress.advance(rows * count)))


def cuts_of(estimator: Estimator, summary: Summary) -> np.ndarray:
    knots = [estimator.knots(summary.group(group)) for group in range(estimator.n_groups)]
    return cuts_for(estimator.axis, knots)


def _dataset(
    job: Job,
    engine: Engine | None,
    estimator: Estimator,
    summary: Summary,
    cuts: np.ndarray,
    counted: Moments,
) -> xr.Dataset:
    axis, groups = estimator.axis, job.source.groups
    everyone, curves = Occupancy.of(axis, cuts[0], counted.pooled()), []
    for group in range(estimator.n_groups):
        own = everyone if groups is None else Occupancy.of(axis, cuts[group], counted[group])
        curve = estimator.curve(summary.group(group), own, everyone)
        curves.append(curve | {"weight": own.shares(axis)})
    stacked = None if groups is None else labelled("group", groups, job.by_name())
    kept = _individuals(estimator, summary, curves)
    return finish(job, engine, job.name, estimator, curves, kept, everyone, stacked)


def finish(
    job: Job,
    engine: Engine | None,
    method: str,
    estimator: Estimator,
    curves: Sequence[Curve],
    kept: Curve,
    everyone: Occupancy,
    stacked: xr.Variable | None,
) -> xr.Dataset:
    axis = estimator.axis
    attrs = {
        "centering": estimator.centering or "none",
        "derivative": "none",
        "shapley": "none",
        **estimator.attrs,
        **job.attrs(engine),
        "n_missing": axis.n_missing,
        "n_outside": axis.n_observed - everyone.count,
        "quantiles": "sampled" if axis.sampled else "exact",
    }
    edges = estimator.edges if isinstance(estimator, Binned) else None
    return effect_dataset(axis, method, curves, kept, edges, stacked, job.outputs.labels, attrs)


def _individuals(estimator: Estimator, summary: Summary, curves: Sequence[Curve]) -> Curve:
    if not summary.kept:
        return {}
    kept = {name: np.concatenate([part[name] for part in summary.kept]) for name in summary.kept[0]}
    constants = np.array([curve.get("constant", 0) for curve in curves])
    return estimator.individuals(kept, constants[kept["row_group"]])
