"""A progress bar that costs nothing until a call has proved to be long."""

from collections.abc import Iterable
from contextvars import ContextVar
from threading import Lock
from time import monotonic
from typing import Any, Self, TypeVar

Item = TypeVar("Item")

_PATIENCE = 2.0
_listener: ContextVar[Any] = ContextVar("listener", default=None)


def partly_done(share: float) -> None:
    """Report a share of the step that is under way, in case a bar is following it."""
    if listener := _listener.get():
        listener(share)


class Progress:
    def __init__(self, name: str, total: float, show: bool | str, started: float) -> None:
        self.name, self.total, self.done = name, total, 0.0
        self.due = {"auto": started + _PATIENCE, True: started, False: float("inf")}[show]
        self.asked = show is True
        self.bar: Any = None
        self.lock = Lock()

    def advance(self, amount: float) -> None:
        with self.lock:
            self.done += amount
            if self.bar is not None:
                self.bar.update(min(amount, self.total - self.bar.n))
            elif monotonic() >= self.due and (self.asked or self.done < 0.99 * self.total):
                from tqdm.auto import tqdm

                layout = "{l_bar}{bar}| {remaining} left"
                self.bar = tqdm(None, self.name, self.total, initial=self.done, bar_format=layout)

    def steps(self, items: Iterable[Item], size: float) -> list[Item]:
        """Collect items that are slow to make, and advance by `size` over the making of each."""
        made: list[Item] = []
        left = size

        def advance_within(share: float) -> None:
            nonlocal left
            amount = min(share * size, left)
            left -= amount
            self.advance(amount)

        token = _listener.set(advance_within)
        try:
            for item in items:
                made.append(item)
                advance_within(1)
                left = size
        finally:
            _listener.reset(token)
        return made

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self.bar is not None:
            self.bar.close()
