"""`report`: from a model to a file."""

import os
from pathlib import Path
from typing import Any, Literal, Unpack
from uuid import uuid4

from feffects.checks import check_choice, check_count
from feffects.methods.catalogue import METHODS
from feffects.methods.job import Job
from feffects.methods.options import Options, shares_options
from feffects.reporting.observed import Calibration, read_outcomes
from feffects.reporting.study import Study


@shares_options("by", "grid", "limits", "order", max_rows=10_000)
def report(
    model: Any,
    X: Any,
    path: str | os.PathLike[str],
    *,
    y: Any = None,
    method: Literal["pdp", "derpdp", "ale", "rhale", "shapdp"] = "pdp",
    features: Any = None,
    top: int | None = 12,
    title: str | None = None,
    **options: Unpack[Options],
) -> Path:
    """Write one self-contained HTML page that explains a whole model.

    It says how much of the model the average curves explain, ranks and draws the features, and
    shows the regions and pairs that matter. It holds no rows of X and fetches nothing. By default
    the model is evaluated on at most 10,000 rows.

    Parameters
    ----------
    model
        A fitted model, or a function from a table to predictions.
    X
        The rows, in the form that the model takes.
    path
        The file to write. An existing one is replaced only once the page is complete.
    y
        The observed outcomes, one for each row, to draw beside the predictions.
    method
        Which method draws the curves.
    features
        The columns to explain, or None for all.
    top
        How many of the strongest features get a plot, or None for all. All are in the ranking.
    title
        The page's heading.
    **options
        The shared [options][feffects.Options].

    Returns
    -------
    pathlib.Path
        `path`.

    Examples
    --------
    >>> import feffects as fe, numpy as np, tempfile
    >>> X = np.random.default_rng(0).normal(size=(300, 2))
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     fe.report(lambda X: X[:, 0] + X[:, 1], X, f"{folder}/model.html").name
    'model.html'
    """
    from feffects.reporting.render import render  # Loads matplotlib.

    check_choice("method", method, list(METHODS))
    if top is not None:
        check_count("top", top)
    if not isinstance(path, str | os.PathLike):
        raise TypeError(
            f"path is a {type(path).__name__}, but must name a file. Pass outcomes as y=."
        )
    path = Path(path).expanduser()
    target = path.resolve()
    if target.is_dir() or not target.parent.is_dir():
        raise ValueError(f"path={str(path)!r} must name a file in a folder that exists.")
    job = Job(report, model, X, options)
    outcomes = None if y is None else read_outcomes(job, X, y)
    study = Study(job, model, X, features, method, top)
    page = render(study, None if outcomes is None else Calibration(study, outcomes), title)

    draft = target.with_name(f".{uuid4().hex}.html")
    try:
        draft.write_text(page, encoding="utf-8")
        if target.exists():
            draft.chmod(target.stat().st_mode)
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
    return path
