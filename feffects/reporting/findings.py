"""Things worth a sentence, each said only when it is true."""

from collections.abc import Hashable, Iterator

import numpy as np
import pandas as pd
import xarray as xr

from feffects.data.columns import is_number
from feffects.models.model import Model
from feffects.reporting.study import TRACED_ROWS, Study
from feffects.results.summary import strength

_MATTERS = 0.1  # Of the feature's whole effect.
_DISAGREES = 0.25  # Of the larger of the two effects.
_CORRELATED = 0.3
_HETEROGENEOUS, _VANISHED = 0.05, 0.005  # Spread, as a share of importance and spread together.
_WIGGLE, _REVERSAL = 0.01, 0.1  # Of the average curve's range.
_NOTABLE_ROWS = 0.01


def findings(study: Study) -> list[str]:
    if not study.variance:
        return []
    pdp = study.by_method("pdp", individual=TRACED_ROWS)
    ordered = {name: effect for name, effect in pdp.items() if effect.attrs["kind"] != "nominal"}
    return [*_disagreements(study, ordered), *_link(study, pdp), *_reversals(study, ordered)]


def focus(result: xr.Dataset, by: str) -> xr.Dataset:
    """Of several outputs, the one for which a variable is greatest."""
    if "output" not in result.dims:
        return result
    sizes = abs(result[by]).sum([dim for dim in result[by].dims if dim != "output"])
    return result.isel(output=int(sizes.values.argmax()))


def _subject(effect: xr.Dataset) -> str:
    quantity = effect.attrs["quantity"]
    return (
        f"the {quantity} of {effect['output'].item()}"
        if "output" in effect.coords
        else f"the {quantity}"
    )


def _disagreements(study: Study, pdp: dict[Hashable, xr.Dataset]) -> Iterator[str]:
    ale = study.by_method("ale") if pdp else {}
    for name, effect in pdp.items():
        weights = effect["weight"].values
        gaps = (effect["mean"].values - ale[name]["mean"].values).reshape(len(weights), -1)
        gap = np.sqrt((weights @ (gaps - weights @ gaps) ** 2).sum())
        noise = np.sqrt((weights @ ale[name]["se"].values ** 2).sum())
        size = max(np.sqrt((own["importance"].values ** 2).sum()) for own in (effect, ale[name]))
        if gap > max(_DISAGREES * size, 3 * noise, _MATTERS * strength(effect)):
            yield (
                f"PDP and ALE disagree about {name}, by {gap / size:.0%} of its effect"
                f"{_correlate(study, name)}: the PDP averages over combinations that are rare in "
                "the data, so prefer the ALE."
            )


def _correlate(study: Study, name: Hashable) -> str:
    rows, names = study.rows, study.job.header.names
    columns = {j: rows.column(j) for j, other in enumerate(names) if other != name}
    ranks = pd.DataFrame({j: own for j, own in columns.items() if is_number(own)}).rank()
    ranks = ranks.loc[:, ranks.std() > 0]
    correlations = ranks.corrwith(pd.Series(study.points(name)).rank()).dropna()
    if not (abs(correlations) > _CORRELATED).any():
        return ""
    j = abs(correlations).idxmax()
    return f", and it is correlated with {names[j]} (rank correlation {correlations[j]:.2f})"


def _link(study: Study, pdp: dict[Hashable, xr.Dataset]) -> Iterator[str]:
    def unevenness(effect: xr.Dataset) -> float:
        return float(np.sqrt((effect["spread"].values ** 2).mean())) / (strength(effect) or 1)

    uneven = [name for name, effect in pdp.items() if unevenness(effect) > _HETEROGENEOUS]
    if not uneven or study.job.model.on_link or study.job.model.adapter.link() is None:
        return
    margins = study.predicted(Model(study.model, study.job.options["output"], "link"))
    if np.allclose(margins, study.predictions):
        return
    on_link = study.by_method("pdp", scale="link", individual=False)
    if vanished := [str(name) for name in uneven if unevenness(on_link[name]) < _VANISHED]:
        listing = " and ".join(filter(None, [", ".join(vanished[:-1]), vanished[-1]]))
        yield (
            f"The heterogeneity of {listing} vanishes on the link scale "
            f"({on_link[uneven[0]].attrs['quantity']}): it comes from the link function, and not "
            "from interactions."
        )


def _reversals(study: Study, pdp: dict[Hashable, xr.Dataset]) -> Iterator[str]:
    def setback(curves: np.ndarray) -> np.ndarray:
        return (np.maximum.accumulate(curves, axis=-1) - curves).max(axis=-1)

    for name, effect in pdp.items():
        effect = focus(effect, "importance")
        mean = effect["mean"].values
        rise, sign = np.ptp(mean), np.sign(mean[-1] - mean[0])
        if rise < _MATTERS * strength(effect) or not sign or setback(sign * mean) > _WIGGLE * rise:
            continue
        weights = study.rows.shares[study.rows.positions.searchsorted(effect["row"].values)]
        net = effect["ice"].values[:, -1] - effect["ice"].values[:, 0]
        if abs(mean[-1] - mean[0]) < 3 * net.std() * np.linalg.norm(weights / weights.sum()):
            continue  # Which way the average goes is a matter of chance.
        share = np.average(setback(sign * effect["ice"].values) > _REVERSAL * rise, weights=weights)
        if share >= _NOTABLE_ROWS:
            usual, other = ("rises", "falls")[:: int(sign)]
            yield (
                f"On average {_subject(effect)} {usual} with {name}, but for {share:.0%} of rows "
                f"it {other} somewhere, by over a tenth of the average curve's range."
            )
