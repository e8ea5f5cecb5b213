"""The options that the public functions share: declared, defaulted and documented once."""

import inspect
import re
from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any, Literal, TypedDict, TypeVar

from feffects.checks import check_choice, check_count, is_count, suggestion

Centering = Literal["zero_integral", "zero_start", "zero_mean"] | None
Kind = Literal["continuous", "ordinal", "nominal"]
Function = TypeVar("Function", bound=Callable[..., Any])


class Options(TypedDict, total=False):
    """Keyword options that the functions share.

    `grid`, `kind`, `limits` and `order` also take a mapping from feature to value.

    Attributes
    ----------
    grid
        Where the curve is returned: a count of evenly spaced points, or the values themselves.
        By default 30 points, and more where a skewed feature's rows crowd. A discrete feature is
        evaluated only at its levels.
    kind
        ``"continuous"``, ``"ordinal"`` or ``"nominal"``. Inferred by default.
    limits
        The interval of a continuous feature: a pair, or ``"full"`` for its minimum to maximum.
        By default a far tail is cut.
    order
        The order of text or nominal levels: a list of them all, or ``"similarity"``.
    weights
        One non-negative weight for each row, by position.
    by
        A column's name or one label for each row. Adds a ``group`` dimension.
    output
        The label of the one class or target to explain.
    scale
        ``"response"``, or ``"link"`` for log-odds, the log mean or the raw margin.
    max_rows
        Evaluate the model on a seeded sample of this many rows.
    seed
        Seeds every sample that the call draws.
    engine
        ``"predict"`` calls the model, ``"trees"`` reads its trees, and ``"layers"`` the weights of
        a linear model or a dense network. ``"auto"`` reads it where that is possible and faster.
    n_jobs
        Threads to use, or -1 for one on each core. By default the model is called from one
        thread, and one that is read gets every core.
    progress
        Whether to show a progress bar. ``"auto"`` shows one after two seconds.
    """

    grid: Any
    kind: Kind | Mapping[Hashable, Kind] | None
    limits: Any
    order: Literal["similarity"] | Sequence[Any] | Mapping[Hashable, Any] | None
    weights: Any
    by: Any
    output: Hashable
    scale: Literal["response", "link"]
    max_rows: int | None
    seed: int
    engine: Literal["auto", "predict", "trees", "layers"]
    n_jobs: int | None
    progress: bool | Literal["auto"]


DEFAULTS: dict[str, Any] = dict.fromkeys(Options.__annotations__) | {
    "scale": "response",
    "seed": 0,
    "engine": "auto",
    "progress": "auto",
}


def shares_options(*without: str, **defaults: Any) -> Callable[[Function], Function]:
    """Spell out a function's `**options` in its signature and its help, less those named."""

    def spell_out(function: Function) -> Function:
        signature = inspect.signature(function)
        own = [p for p in signature.parameters.values() if p.kind != p.VAR_KEYWORD]
        shared = [
            inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=default)
            for name, default in (DEFAULTS | defaults).items()
            if name not in without
        ]
        function.__signature__ = signature.replace(parameters=own + shared)  # type: ignore[attr-defined]
        entries = re.findall(r"^(\w+)\n((?: {4}.+\n)+)", f"{inspect.getdoc(Options)}\n", re.M)
        text = "".join(f"{name}\n{body}" for name, body in entries if name not in without)
        placeholder = re.compile(r"^\*\*options\n(?: {4}.+\n)+", re.M)
        function.__doc__ = placeholder.sub(lambda _: text, inspect.getdoc(function) or "")
        return function

    return spell_out


def resolve(function: Callable[..., Any], given: Mapping[str, Any]) -> dict[str, Any]:
    """Every option's value in a call of `function`, with the simple ones checked."""
    parameters = inspect.signature(function).parameters
    for name in given:
        if name not in parameters:
            raise TypeError(
                f"{function.__name__}() has no option {name!r}.{suggestion(name, parameters)}"
            )
    options = (
        DEFAULTS | {n: p.default for n, p in parameters.items() if n in DEFAULTS} | dict(given)
    )
    check_choice("engine", options["engine"], ["auto", "predict", "trees", "layers"])
    check_choice("progress", options["progress"], ["auto", True, False])
    options["seed"] = check_count("seed", options["seed"], 0)
    if options["max_rows"] is not None:
        check_count("max_rows", options["max_rows"])
    if options["n_jobs"] is not None and not (
        is_count(options["n_jobs"]) and options["n_jobs"] == -1
    ):
        check_count("n_jobs", options["n_jobs"])
    return options
