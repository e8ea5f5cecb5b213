"""Users' labels as text that fits, with sizes estimated so that nothing is rendered twice."""

import textwrap
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib import rcParams
from matplotlib.font_manager import FontProperties

from feffects.results.labels import restored

LINE = 1.3  # The height of a line of text,
LETTER = 0.57  # and the width of an average letter, in font sizes.


def font_size(size: str = "small") -> float:
    """In points. `size` may also name an rcParam."""
    settings: Mapping[Any, Any] = rcParams
    return FontProperties(size=settings.get(size, size)).get_size_in_points()


def literal(text: Any) -> str:
    """Matplotlib would read what lies between two dollars as mathematics."""
    return str(text).replace("$", r"\$")


def shortened(texts: Sequence[str], most: int) -> list[str]:
    """Cut in the middle, unless cutting elsewhere keeps more of them apart."""

    def cut(head: int) -> list[str]:
        tail = most - 1 - head
        return [t if len(t) <= most else f"{t[:head]}…{t[len(t) - tail :]}" for t in texts]

    return max(map(cut, [most // 2, most - 1, 0]), key=lambda short: len(set(short)))


def wrapped(text: str, width: float, size: float, most_lines: int | None = None) -> str:
    """`text` in lines of at most `width` points, ready to draw."""
    letters = max(int(width / (LETTER * size)), 8)
    lines = (
        textwrap.fill(line, letters, max_lines=most_lines, placeholder="…")
        for line in text.split("\n")
    )
    return literal("\n".join(lines))


def sentences(texts: Sequence[str], width: float, size: float) -> str:
    """Like `wrapped`, but a line ends inside a sentence only if that is too long for one."""
    lines: list[str] = []
    for text in texts:
        if lines and (len(lines[-1]) + len(text)) * LETTER * size < width:
            lines[-1] += f" {text}"
        else:
            lines.append(text)
    return wrapped("\n".join(lines), width, size)


def spelt(values: np.ndarray, attrs: Mapping[Any, Any]) -> list[str]:
    """Stored labels as a person would write them."""
    labels = restored(np.atleast_1d(values), attrs)
    if labels.dtype.kind == "M":
        return labels.tz_localize(None).astype(str).tolist()
    if labels.dtype.kind == "m":
        return [text.removeprefix("0 days ") for text in labels.astype(str)]
    if labels.dtype.kind == "f":
        short = [f"{label:.0f}" if label.is_integer() else f"{label:g}" for label in labels]
        if len(set(short)) == len(short) and all(len(text) < 13 for text in short):
            return short
    return [" ".join(str(label).splitlines()) for label in labels]
