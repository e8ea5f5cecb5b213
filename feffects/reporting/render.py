"""A study as HTML, with its figures inside it."""

import platform
from base64 import b64encode
from collections.abc import Callable
from datetime import date
from functools import partial
from io import BytesIO
from sys import modules
from typing import Any

import jinja2
import matplotlib.style
import numpy as np
import xarray as xr
from matplotlib.figure import Figure
from matplotlib.layout_engine import TightLayoutEngine

from feffects.plotting.observed import plot_observed
from feffects.reporting.findings import findings, focus
from feffects.reporting.observed import LEAST_ROWS, Calibration
from feffects.reporting.study import PAIRED_ROWS, SURFACE_ROWS, TRACED_ROWS, Study
from feffects.results.summary import missingness_of, strength
from feffects.version import __version__

# Text stays text, which the browser sets in any script. The salt makes a page repeatable.
_STYLE = ["default", {"svg.fonttype": "none", "svg.hashsalt": "feffects", "font.size": 10.5}]


def render(study: Study, calibration: Calibration | None, title: str | None) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("feffects.reporting", ""),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"number": _number, "percent": _percent}
    regional, with_regions = study.regional
    with matplotlib.style.context(_STYLE):  # type: ignore[arg-type]
        return environment.get_template("page.html").render(
            title=title or f"Feature effects of {_model_name(study.model)}",
            method=study.method,
            quantity=_quantity(study),
            explained=study.share_explained(study.residual) if study.variance else None,
            with_regions=with_regions,
            chosen=study.features is not None,
            findings=findings(study),
            ranking=_ranking(study),
            features=[_feature(study, calibration, name) for name in study.shown],
            regions=[_regions(name, focus(result, "spread")) for name, result in regional.items()],
            pairs=[_pair(scores, surface) for scores, surface in study.pairs],
            skipped=study.tree.fe.skipped,
            settings=_settings(study),
            least_rows=LEAST_ROWS if calibration else None,
        )


def _image(draw: Callable[..., Any], height: float = 3.7) -> str:
    figure, svg = Figure((5, height)), BytesIO()
    draw(ax=figure)
    # A figure that owns a layout engine is drawn twice when it is saved.
    TightLayoutEngine(pad=0.5).execute(figure)
    figure.savefig(svg, format="svg", dpi=150, metadata={"Date": None, "Creator": None})
    return f"data:image/svg+xml;base64,{b64encode(svg.getvalue()).decode()}"


def _scores(effect: xr.Dataset) -> dict[str, Any]:
    """Over several outputs, the root mean square, as the ranking takes it."""
    scores = {name: effect.variables[name] for name in ("importance", "spread")}
    scores["missingness"] = missingness_of(effect)
    sizes = {name: float(np.sqrt((own.values**2).mean())) for name, own in scores.items()}
    return {"name": effect["feature"].item(), "kind": effect.attrs["kind"], **sizes}


def _ranking(study: Study) -> list[dict[str, Any]]:
    most = max(map(strength, study.effects.values())) or 1
    return [_scores(effect) | {"most": most} for effect in study.effects.values()]


def _feature(study: Study, calibration: Calibration | None, name: Any) -> dict[str, Any]:
    effect, observed = study.effect(name), None
    if calibration is not None:
        means = calibration.along(name)
        if "output" in means.dims:
            means = means.sel(output=focus(effect, "importance")["output"])
        if means["observed"].notnull().any():
            observed = _image(partial(plot_observed, means))
    # A band and never the rows' own curves or dots: the page holds no rows.
    band = "std" if effect.sizes.get("output", 1) <= 4 else None
    curve = _image(partial(effect.fe.plot, heterogeneity=band))
    return _scores(effect) | {"curve": curve, "observed": observed}


def _regions(name: Any, result: xr.Dataset) -> dict[str, Any]:
    rules, counts, spreads = (result[variable].values for variable in ("rule", "n", "spread"))
    leaves = [
        {"rule": rules[k], "share": counts[k] / counts[0], "spread": spreads[k]}
        for k in np.flatnonzero(result["is_leaf"].values)
    ]
    image = _image(partial(result.fe.plot, heterogeneity=None), height=4.8)
    return {"name": name, "spread": spreads[0], "leaves": leaves, "image": image}


def _pair(scores: xr.Dataset, surface: xr.Dataset) -> dict[str, Any]:
    scores = focus(scores, "strength")
    if "output" in surface.dims:
        surface = surface.sel(output=scores["output"])
    values = {name: scores[name].item() for name in ("feature", "other", "H2", "strength")}
    return values | {"image": _image(surface.fe.plot)}


def _quantity(study: Study) -> str:
    outputs = study.job.outputs
    return outputs.quantity + (f" of {outputs.labels[0]}" if len(outputs.labels) == 1 else "")


def _model_name(model: Any) -> str:
    if hasattr(model, "steps"):
        return f"{_model_name(model.steps[-1][1])} (Pipeline)"
    name = getattr(model, "__name__", type(model).__name__)
    return "a function" if name == "<lambda>" else name


def _settings(study: Study) -> dict[str, str]:
    job, attrs = study.job, next(iter(study.effects.values())).attrs
    final = study.model.steps[-1][1] if hasattr(study.model, "steps") else study.model
    packages = {type(final).__module__.partition(".")[0], "numpy", "xarray"}
    versions = {name: getattr(modules.get(name), "__version__", "") for name in sorted(packages)}
    versions = {"feffects": __version__, "Python": platform.python_version(), **versions}
    traced, paired, drawn = map(study.at_most, (TRACED_ROWS, PAIRED_ROWS, SURFACE_ROWS))
    return {
        "Model": _model_name(study.model),
        "Explained": f"{_quantity(study)}, on the {job.options['scale']} scale",
        "Method": f"{study.method}, centring {attrs['centering']}, {attrs['engine']} engine",
        "Rows": f"{attrs['n_rows']:,} of {job.source.length:,} evaluated, with seed {job.seed}",
        "Samples": f"{traced:,} rows' own curves, {paired:,} rows to score pairs, "
        f"{drawn:,} to draw them",
        "Weights": "none" if job.options["weights"] is None else "one for each row",
        "Versions": ", ".join(f"{name} {own}" for name, own in versions.items() if own),
        "Written": date.today().isoformat(),
    }


def _number(value: float) -> str:
    return f"{value:,.0f}" if 100 <= abs(value) < 1e9 else f"{value:#.3g}" if value else "0"


def _percent(share: float) -> str:
    return f"{share:.1%}" if 0.99 < share < 0.9995 or 0 < share < 0.01 else f"{share:.0%}"
