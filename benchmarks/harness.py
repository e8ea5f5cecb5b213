"""Timing one call beside its peers, once they have been shown to compute the same thing."""

import ctypes
import gc
import re
import sys
import time
import warnings
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from statistics import median
from typing import Any

_MOST_RUNS = 15
_TURNS, _SECONDS_A_SIDE = 5, 6


@dataclass
class Peer:
    name: str
    run: Callable[[], Any]
    # Given our result and the peer's, raises unless they agree.
    check: Callable[[Any, Any], None]


@dataclass
class Case:
    ours: Callable[[], Any]
    peers: list[Peer] = field(default_factory=list)


@dataclass
class Timing:
    seconds: float
    megabytes: float
    result: Any


def _resident(key):
    status = Path("/proc/self/status").read_text()
    return int(re.search(rf"{key}:\s+(\d+)", status)[1]) / 1000


def measure(call, budget=2.0):
    """The median time of a few runs, and the first run's peak memory beyond what was held (Linux).

    The first run is left out of the median unless it is long, so that warming up is not counted.
    """
    gc.collect()
    ctypes.CDLL("libc.so.6").malloc_trim(0)
    Path("/proc/self/clear_refs").write_text("5")
    before, times = _resident("VmRSS"), []
    while not times or (sum(times) < budget and len(times) < _MOST_RUNS):
        start = time.perf_counter()
        result = call()
        times.append(time.perf_counter() - start)
        if len(times) == 1:
            megabytes = _resident("VmHWM") - before
    return Timing(median(times[1:] or times), megabytes, result)


def race(case):
    """Our timing, and the name and timing of the fastest peer.

    The sides take turns and each keeps its best, since a shared machine has slow spells.
    """
    case.ours()  # Compiles the kernels.
    calls = {"feffects": case.ours} | {peer.name: peer.run for peer in case.peers}
    timings = {}
    for turn in range(_TURNS):
        for name, call in calls.items():
            if turn and turn * timings[name].seconds > _SECONDS_A_SIDE:
                continue
            time.sleep(0.15)  # The last side's threads may still be spinning.
            timing = measure(call, 0.3)
            first = timings.setdefault(name, timing)
            first.seconds = min(first.seconds, timing.seconds)
    ours = timings.pop("feffects")
    for peer in case.peers:
        peer.check(ours.result, timings[peer.name].result)
    fastest = min(timings, key=lambda name: timings[name].seconds)
    return ours, fastest, timings[fastest]


def duration(seconds):
    return f"{seconds:.3g} s" if seconds >= 0.9995 else f"{1000 * seconds:.3g} ms"


def seconds(call):
    call()
    return measure(call).seconds


def print_figures(parts):
    """Each part yields rows of a table. An argument keeps only the parts that match it."""
    warnings.simplefilter("ignore")
    for part in parts:
        if re.search(sys.argv[1] if len(sys.argv) > 1 else "", part.__name__):
            for name, figure in part():
                print(f"| {name} | {figure} |", flush=True)
