"""A progress bar that costs nothing until a call has proved to be long."""

from threading import Lock
from time import monotonic
from typing import Any, Self

_PATIENCE = 2.0


class Progress:
    def __init__(self, name: str, total: float, show: bool | str, started: float) -> None:
        self.name, self.total, self.done = name, total, 0.0
        self.due = {"auto": started + _PATIENCE, True: started, False: float("inf")}[show]
        self.bar: Any = None
        self.lock = Lock()

    def advance(self, amount: float) -> None:
        with self.lock:
            self.done += amount
            if self.bar is not None:
                self.bar.update(amount)
            elif monotonic() >= self.due:
                from tqdm.auto import tqdm

                layout = "{l_bar}{bar}| {remaining} left"
                self.bar = tqdm(None, self.name, self.total, initial=self.done, bar_format=layout)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self.bar is not None:
            self.bar.close()
