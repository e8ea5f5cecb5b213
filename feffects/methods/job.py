"""One call's inputs, opened and checked: the rows, the model, the axes and the engine."""

from collections.abc import Callable, Hashable, Iterable, Mapping
from functools import cached_property
from time import monotonic
from typing import Any, TypeVar

import numpy as np

from feffects.checks import Unsupported, check_count
from feffects.data.axis import Axis
from feffects.data.features import Features
from feffects.data.inputs import find, open_source
from feffects.data.rows import MemorySource, Source
from feffects.data.table import Table
from feffects.methods.options import resolve
from feffects.models.engine import Engine, Outgrown
from feffects.models.layers.engine import LayerEngine
from feffects.models.model import Model, check_is_model
from feffects.models.outputs import Outputs
from feffects.models.replica import Unreadable
from feffects.models.trees.engine import TreeEngine
from feffects.parallel import cores
from feffects.progress import Progress

Result = TypeVar("Result")

# Below this many rows, starting threads takes longer than sorting or counting a column.
_THREADED_ROWS = 50_000
_ROWS_OF_MISSED_GROUP = 20
# What is read must also be prepared and checked, which takes about twice as long again.
_PAYBACK = 3
_ENGINES = {engine.name: engine for engine in (Engine, TreeEngine, LayerEngine)}


class Job:
    def __init__(
        self,
        function: Callable[..., Any],
        model: Any,
        X: Any,
        options: Mapping[str, Any],
        given: bool = False,
    ) -> None:
        """If the local effects are `given`, all the rows are used and `model` may be None."""
        self.started, self.name = monotonic(), function.__name__
        self.options = options = resolve(function, options)
        self.seed: int = options["seed"]
        if given:
            options["max_rows"] = None
        if not given or model is not None:
            check_is_model(model)
            self.model = Model(model, options["output"], options["scale"])
            self.outputs = self.model.outputs
        else:
            self.outputs = Outputs("prediction", None, options["output"])
        self.source = open_source(X, options["weights"], options["by"])
        self.header: Table = self.source.header
        self.n_groups = 1 if self.source.groups is None else len(self.source.groups)
        self.skipped: dict[Hashable, str] = {}
        self.in_memory = isinstance(self.source, MemorySource)
        self._engines: dict[str, Engine] = {}
        self._unreadable = False

    @cached_property
    def evaluated(self) -> Source:
        """The rows that the model is evaluated on."""
        count = self.options["max_rows"]
        if count is None or (count >= self.source.n_rows and self.in_memory):
            return self.source
        sample = self.source.sample(count, self.seed, "rows")
        return self.source.with_every_group(sample, _ROWS_OF_MISSED_GROUP)

    @cached_property
    def categorical(self) -> set[int]:
        return (
            self.model.adapter.categorical(self.header.names) if hasattr(self, "model") else set()
        )

    def threads(self, by_default: int) -> int:
        asked = self.options["n_jobs"]
        return by_default if asked is None else cores() if asked == -1 else asked

    @property
    def column_threads(self) -> int:
        """For work on several columns of all the rows."""
        return (
            self.threads(cores()) if self.in_memory and self.source.n_rows > _THREADED_ROWS else 1
        )

    def columns(self, features: Any, argument: str = "features") -> list[int]:
        if features is None:
            return list(range(len(self.header.names)))
        names = [features] if self.is_single(features) else list(features)
        if not names:
            raise ValueError(f"{argument} is empty. Name some columns, or pass None for all.")
        return list(dict.fromkeys(find(self.header, name, argument) for name in names))

    def is_single(self, features: Any) -> bool:
        if isinstance(features, tuple):  # A list of features, unless it is a column's own label.
            return features in self.header.names
        return features is not None and (
            isinstance(features, str) or not isinstance(features, Iterable)
        )

    def axes(
        self,
        features: Any,
        refused: Mapping[str, str] | None = None,
        bins: Any = 1,
        binning: str = "quantile",
        default_bins: int = 20,
    ) -> list[Axis]:
        """`refused` has advice for each kind that the method cannot take."""
        columns = self.columns(features)
        options = self.options | {"bins": bins, "binning": binning, "default_bins": default_bins}
        builder = Features(self.source, options, self.categorical, self.is_single(features))
        axes = []
        tallies = self.source.tallies(columns, self.seed, self.column_threads)
        for column, tally in zip(columns, tallies, strict=True):
            name = self.header.names[column]
            try:
                kind = builder.kind(column, tally)
                if refused and kind in refused:
                    raise Unsupported(
                        f"{self.name} cannot take {name!r}, which is {kind}. {refused[kind]}"
                    )
                axes.append(builder.axis(column, tally, kind))
            except Unsupported as reason:
                if features is not None:
                    raise ValueError(str(reason)) from None
                self.skipped[name] = str(reason)
        return axes

    def individuals(self, individual: Any) -> np.ndarray:
        """Positions in X of the rows whose own effects are kept."""
        rows = self.evaluated
        if isinstance(individual, bool):
            individual = rows.n_rows if individual else 0
        count = check_count("individual", individual, 0)
        return rows.positions(rows.draw(count, self.seed, "individual"))

    def probe(self, count: int) -> Table:
        """A few rows to try the model on."""
        return self.evaluated.sample(count, self.seed, "probe").rows.table

    def engine(self, saved: float = np.inf) -> Engine:
        """`saved` is about how many predictions of each evaluated row reading would spare."""
        choice, adapter = self.options["engine"], self.model.adapter
        if choice == "auto":
            cost = None if self._unreadable else adapter.reading_cost()
            gain = (saved - adapter.walking_cost()) * self.evaluated.n_rows
            choice = adapter.engine if cost is not None and gain > _PAYBACK * cost else "predict"
        if choice not in self._engines:
            # A user's model may not bear threads, and Dask's workers already fill the cores.
            alone = choice == "predict" or not isinstance(self.evaluated, MemorySource)
            threads = self.threads(1 if alone else cores())
            self._engines[choice] = _ENGINES[choice](self.model, self.header, threads)
        return self._engines[choice]

    def attempt(self, work: Callable[[], Result]) -> Result:
        """Do `work`, and start again if the model proves not to be what the engine took it for."""
        try:
            return work()
        except Outgrown:
            self._engines.clear()
        except Unreadable as reason:
            if self.options["engine"] != "auto":
                raise ValueError(
                    f"engine={self.options['engine']!r} cannot stand in for this model: {reason}. "
                    "Use engine='auto' or 'predict'."
                ) from None
            self._unreadable = True
        return self.attempt(work)

    def progress(self, total: float) -> Progress:
        return Progress(self.name, total, self.options["progress"], self.started)

    def attrs(self, engine: Engine | None) -> dict[str, Any]:
        return {
            "scale": self.options["scale"],
            "quantity": self.outputs.quantity,
            "engine": "none" if engine is None else engine.name,
            "n_rows": self.evaluated.n_rows,
            "seed": self.seed,
        }

    def by_name(self) -> Any:
        by = self.options["by"]
        return by if isinstance(by, str | int) else getattr(by, "name", None)
