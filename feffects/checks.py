"""The stated limits, and the checks of simple arguments."""

from collections.abc import Iterable, Sequence
from difflib import get_close_matches
from numbers import Integral
from typing import Any

MAX_LEVELS = 1_000
MAX_POINTS = 10_000
MAX_KEPT_BYTES = 2 * 2**30
MAX_ENUMERATED_COLUMNS = 15


class Unsupported(ValueError):
    """A feature that cannot be explained this way, and is skipped unless it was named."""


def listed(values: Iterable[Any], most: int = 12) -> str:
    shown = [repr(value) for value in values]
    rest = f", ... ({len(shown):,} in all)" if len(shown) > most else ""
    return ", ".join(shown[:most]) + rest


def suggestion(value: Any, known: Iterable[Any]) -> str:
    """A sentence naming the nearest known value, or nothing if none is near."""
    by_text = {str(name).lower(): name for name in known}
    nearest = get_close_matches(str(value).lower(), by_text, n=1)
    return f" Did you mean {by_text[nearest[0]]!r}?" if nearest else ""


def check_choice(argument: str, value: Any, allowed: Sequence[Any]) -> None:
    if not any(isinstance(value, type(option)) and value == option for option in allowed):
        raise ValueError(
            f"{argument}={value!r} is not one of {listed(allowed)}.{suggestion(value, allowed)}"
        )


def is_count(value: Any) -> bool:
    return isinstance(value, Integral) and not isinstance(value, bool)


def check_count(argument: str, value: Any, least: int = 1, most: int | None = None) -> int:
    if not is_count(value):
        raise TypeError(f"{argument}={value!r} must be a whole number.")
    if value < least:
        raise ValueError(f"{argument}={value!r} must be at least {least}.")
    if most is not None and value > most:
        raise ValueError(f"{argument}={value!r} is past the limit of {most:,}. Ask for fewer.")
    return int(value)


def check_kept(n_values: int, advice: str) -> None:
    if 8 * n_values > MAX_KEPT_BYTES:
        raise ValueError(
            f"The rows' own curves would take {8 * n_values / 2**30:.1f} GiB, past the limit of "
            f"{MAX_KEPT_BYTES // 2**30} GiB. {advice}"
        )
