"""What a plot says about a result: axis labels, titles and legends."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.lines import Line2D

from feffects.plotting.canvas import Legend, ink
from feffects.plotting.series import Series, coloured_dim
from feffects.plotting.text import shortened, spelt
from feffects.results.reading import is_difference, point_dim

_METHODS = {
    "pdp": "PDP",
    "derpdp": "DerPDP",
    "ale": "ALE",
    "rhale": "RHALE",
    "shapdp": "ShapDP",
    "pdp2d": "two-way PDP",
    "ale2d": "second-order ALE",
}
_CENTRINGS = {
    "none": "uncentred",
    "zero_mean": "zero mean over rows",
    "zero_integral": "zero mean over range",
    "zero_start": "zero at the start",
}
_MOST_ENTRIES = 24
ORDER_NOTE = "The shape depends on the order of the levels: read only steps between neighbours."


def shared(series: Sequence[Series], name: str) -> str:
    """A fact that holds for every curve, or nothing."""
    facts = {one.fact(name) for one in series}
    return facts.pop() if len(facts) == 1 else ""


def shows_predictions(series: Sequence[Series]) -> bool:
    """Whether the curves are predictions themselves, and not changes in them."""
    uncentred = all(one.fact("centering", "none") == "none" for one in series)
    is_pdp = shared(series, "method") in ("pdp", "pdp2d")
    return is_pdp and uncentred and not is_difference(series[0].result)


def quantity(series: Sequence[Series]) -> str:
    """Such as "probability of bad"."""
    name = shared(series, "quantity") or "prediction"
    if shared(series, "scale") == "link" and name == "prediction":
        name = "link-scale prediction"
    outputs = {_label(one, "output") for one in series}
    return f"{name} of {outputs.pop()}" if len(outputs) == 1 and all(outputs) else name


def per_unit(series: Series) -> str:
    coordinate = series.result.variables[point_dim(series.result)]
    return (
        "per day"
        if coordinate.dtype.kind in "mM"
        else f"per {coordinate.attrs.get('units', 'unit')}"
    )


def slope_label(series: Series) -> str:
    return f"Slope\n{per_unit(series)}".removesuffix("\nper unit")


def effect_label(series: Sequence[Series], with_unit: bool = True) -> str:
    what, method = quantity(series), shared(series, "method")
    if method == "derpdp":
        what = f"slope of {what} {per_unit(series[0]) if with_unit else 'per unit'}"
    if is_difference(series[0].result):
        head = f"difference in {what}"
    elif method == "derpdp":
        head = what
    else:
        head = f"average {what}" if shows_predictions(series) else f"effect on {what}"
    details = _METHODS.get(method), _CENTRINGS.get(shared(series, "centering"))
    return f"{head[0].upper()}{head[1:]}\n{', '.join(filter(None, details))}".strip()


def selection(series: Sequence[Series]) -> str:
    """What was picked with `.sel`, and so has no legend entry."""
    result = series[0].result
    picked = [d for d in ("label", "group", "region") if d in result.coords and not result[d].ndim]
    return ", ".join(name_along(series[0], dim, series) for dim in picked)


def name_along(one: Series, dim: str, series: Sequence[Series]) -> str:
    if dim == "region":
        return _region(one)
    label = _label(one, dim)
    if dim == "group" and (by := one.result.variables[dim].attrs.get("long_name")):
        return f"{by} = {label}"
    if dim == "label" and (
        apart := [d for d in _particulars(one, series) if d.lower() != label.lower()]
    ):
        return f"{label} ({', '.join(apart)})"
    return label


def legend_of(series: Sequence[Series], marked: bool = False) -> Legend:
    """An entry for each colour, and one for each kind of dash or marker."""
    main = coloured_dim(series[0].result)
    if main is None:
        return Legend()
    others = [dim for dim in series[0].index if dim != main]

    def handle(one: Series, **overrides: object) -> Line2D:
        mark = {"marker": one.marker, "markersize": 5, "linestyle": ""} if marked else {}
        return Line2D([], [], **{"linewidth": 2, **one.line, **mark, **overrides})

    hues = [one for one in series if not any(one.index[dim] for dim in others)]
    entries = [(handle(one), name_along(one, main, series)) for one in hues]
    entries = thinned(entries)
    if others:
        variants = [one for one in series if one.index[main] == series[0].index[main]]
        entries += thinned(
            [
                (handle(one, color=ink(0.8)), ", ".join(name_along(one, d, series) for d in others))
                for one in variants
            ]
        )
    return Legend(*zip(*entries, strict=True))


def thinned(entries: list[tuple[Any, str]]) -> list[tuple[Any, str]]:
    if len(entries) <= _MOST_ENTRIES:
        return entries
    kept = np.linspace(0, len(entries) - 1, _MOST_ENTRIES // 2 - 1).round().astype(int)
    rest = Line2D([], [], linestyle=""), f"{len(kept)} of {len(entries)} listed"
    return [*(entries[k] for k in kept), rest]


def _label(one: Series, name: str) -> str:
    if name not in one.result.variables:
        return ""
    (label,) = shortened(spelt(one[name], one.result.variables[name].attrs), 48)
    if name == "output" and label.isdigit():  # "Probability of 1" would mislead.
        return f"{'output' if one.fact('quantity') == 'prediction' else 'class'} {label}"
    return label


def _region(one: Series) -> str:
    if one.fact("region") == 0:
        return "all rows"
    regions = one.result.variables["region"].values
    total = one.fact("n_rows", 0)
    if regions.ndim and 0 in regions:
        total = Series(one.result, one.index | {"region": int(regions.argmin())}).fact("n")
    return f"{one.fact('rule')} ({one.fact('n') / total:.0%})" if total else one.fact("rule")


def _particulars(one: Series, series: Sequence[Series]) -> list[str]:
    """What sets one compared result apart, and so cannot be in the axis label."""
    words = {
        "method": _METHODS.get(one.fact("method"), ""),
        "quantity": one.fact("quantity"),
        "centering": _CENTRINGS.get(one.fact("centering"), ""),
    }
    apart = [word for name, word in words.items() if not shared(series, name)]
    along_label = [n for n in ("output", "group", "rule") if n in one.result.variables]
    apart += [_label(one, n) for n in along_label if one.result.variables[n].dims == ("label",)]
    return [word for word in apart if word]
