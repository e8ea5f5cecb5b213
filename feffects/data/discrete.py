"""The levels of an ordinal or nominal feature, their order and their positions."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from pandas.api import types

from feffects.checks import MAX_LEVELS, Unsupported, check_choice, listed
from feffects.data.axis import Discrete
from feffects.data.columns import is_number, labels_of, level_codes
from feffects.data.tally import Tally


def discrete_axis(
    tally: Tally,
    shared: dict[str, Any],
    grid: Any,
    order: Any,
    by_similarity: Callable[[pd.Index], np.ndarray],
) -> Discrete:
    name, kind = shared["name"], shared["kind"]
    if len(tally.values) > MAX_LEVELS or tally.sampled:
        raise Unsupported(
            f"{name!r} has {'over ' * tally.sampled}{max(len(tally.values), MAX_LEVELS):,} levels, "
            f"past the limit of {MAX_LEVELS:,}. If it is not an ID, group its rare levels first."
        )
    levels, weights = labels_of(tally.values), tally.weights
    if order is not None:
        if isinstance(order, str):
            check_choice("order", order, ["similarity"])
            ranks = by_similarity(levels)
        else:
            ranks = _find_levels("order", order, levels, name)
            if sorted(ranks) != list(range(len(levels))):
                raise ValueError(
                    f"order={order!r} must list each level of {name!r} once: {listed(levels)}."
                )
        levels, weights = levels[ranks], weights[ranks]

    points = np.arange(len(levels), dtype=np.float64)
    numeric = kind == "ordinal" and types.is_numeric_dtype(levels.dtype)
    positions = levels.to_numpy(np.float64) if numeric else points + 1
    examples = tally.examples.column(0)
    codes = level_codes(examples, levels)
    example_rows = np.full(len(levels) + 1, examples.isna().argmax())
    example_rows[codes[codes >= 0]] = np.flatnonzero(codes >= 0)
    return Discrete(
        **shared,
        reference=points,
        reference_weights=weights / weights.sum(),
        default=points,
        grid=points if grid is None else points[_find_levels("grid", grid, levels, name)],
        levels=levels,
        positions=positions if (np.diff(positions) > 0).all() else points + 1,
        example_rows=example_rows,
    )


def has_own_order(tally: Tally, kind: str) -> bool:
    """Whether the levels are numbers whose size matters, so that `order` cannot apply."""
    return kind == "ordinal" and is_number(tally.values)


def _find_levels(argument: str, given: Any, levels: pd.Index, name: Any) -> np.ndarray:
    wanted = list(given) if types.is_list_like(given) else []
    found = levels.get_indexer(pd.Index(wanted, tupleize_cols=False))
    if (found < 0).any() and levels.dtype == np.float64:
        narrow = levels.astype(np.float32)
        if narrow.equals(levels) and all(isinstance(value, int | float) for value in wanted):
            found = narrow.get_indexer(np.array(wanted, np.float32))  # 0.1 names a float32's 0.1.
    elif (found < 0).any() and (texts := levels.map(str)).is_unique:
        # Results spell intervals and the like as text, and that names them too.
        found = np.maximum(found, texts.get_indexer(pd.Index(wanted, tupleize_cols=False)))
    if not wanted or (found < 0).any():
        stray = (
            f"{argument} holds {wanted[found.argmin()]!r}" if wanted else f"{argument}={given!r}"
        )
        advice = " Pass kind='continuous' for other values." if is_number(levels) else ""
        raise ValueError(
            f"{stray}, but {name!r} is discrete and takes only a list of its observed levels: "
            f"{listed(levels)}.{advice}"
        )
    return found
