"""The units of a dense network, as arrays (prediction, unit), before and after activation.

`sums` are the rows' first-layer sums, `X` their encoded values, and `weights` the first layer's.
"""

from math import comb, perm

import numpy as np

from feffects.kernels.compiler import helper, loose_kernel
from feffects.kernels.nodes import ONE, ZERO

# Padé's approximation of exp(2 z) is p(z) / p(-z), so tanh(z) is p's odd part over its even part.
_PADE = [comb(11, k) / perm(22, k) * 2**k for k in range(12)]
_ODD_AND_EVEN = tuple(zip(_PADE[::-2], _PADE[-2::-2], strict=True))
_FIRST, _NEXT, _ON, _TURNING = 0, 1, 2, 3


@helper
def _add(units: np.ndarray, at: int, amount: float, weights: np.ndarray, source: int) -> None:
    for unit in range(units.shape[1]):
        units[at, unit] += amount * weights[source, unit]


@helper
def _copy(units: np.ndarray, at: int, others: np.ndarray, source: int) -> None:
    for unit in range(units.shape[1]):
        units[at, unit] = others[source, unit]


@helper
def _bend(line: np.ndarray, level: float, slope: float, weights: np.ndarray, source: int) -> None:
    for unit in range(line.shape[1]):
        weight = weights[source, unit]
        line[0, unit] += level * weight
        line[1, unit] += slope * weight


@loose_kernel
def summed(X: np.ndarray, weights: np.ndarray, sums: np.ndarray) -> None:
    """Add ``X @ weights``, which NumPy would do on threads that then spin in the way of ours."""
    for row in range(len(X)):
        for column in range(X.shape[1]):
            if X[row, column]:
                _add(sums, row, X[row, column], weights, column)


@loose_kernel
def swept(
    sums: np.ndarray,
    X: np.ndarray,
    terms: np.ndarray,
    amounts: np.ndarray,
    term: np.ndarray,
    rows: np.ndarray,
    points: np.ndarray,
    rest: np.ndarray,
    units: np.ndarray,
) -> None:
    """First-layer sums of rows that lose the columns in `X`, and gain a point on each axis.

    `terms` opens with those columns' weights. `amounts` and `term` (axis, point) say how much of
    which a point adds.
    """
    for at in range(len(rows)):
        if at == 0 or rows[at] != rows[at - 1]:
            row = np.uint64(rows[at])
            _copy(rest, 0, sums, row)
            for column in range(X.shape[1]):
                if X[row, column]:
                    _add(rest, 0, -X[row, column], terms, column)
        _copy(units, at, rest, 0)
        for axis in range(len(amounts)):
            point = np.uint64(points[axis, at])
            _add(units, at, amounts[axis, point], terms, np.uint64(term[axis, point]))


@loose_kernel
def traced(
    sums: np.ndarray,
    x: np.ndarray,
    weights: np.ndarray,
    points: np.ndarray,
    second: np.ndarray,
    lists: np.ndarray,
    line: np.ndarray,
    units: np.ndarray,
) -> None:
    """Second-layer sums after ReLU, less the bias, of each row with `x` at ascending `points`.

    They lie on a straight line, which bends only where a unit of the first layer turns on or off.
    So each row of `second` is used at most twice for a row, and not at each point. `lists` links
    the units that turn just before each point, and starts as -1. `sums` is overwritten.
    """
    n_points = len(points)
    for row in range(len(sums)):
        # List the units without a branch, since each is as likely to be on as off.
        n_on = n_turning = ZERO
        for unit in range(len(weights)):
            level = sums[row, unit] = sums[row, unit] - x[row] * weights[unit]
            on = level + points[0] * weights[unit] > 0
            lists[_ON, n_on] = lists[_TURNING, n_turning] = unit
            n_on += np.uint64(on)
            n_turning += np.uint64(on != (level + points[-1] * weights[unit] > 0))
        for unit in range(line.shape[1]):
            line[0, unit] = line[1, unit] = 0
        # Two units at a time, which halves the writes to the line.
        for k in range(0, np.int64(n_on) - 1, 2):
            a, b = np.uint64(lists[_ON, k]), np.uint64(lists[_ON, k + 1])
            levels, slopes = (sums[row, a], sums[row, b]), (weights[a], weights[b])
            for unit in range(line.shape[1]):
                line[0, unit] += levels[0] * second[a, unit] + levels[1] * second[b, unit]
                line[1, unit] += slopes[0] * second[a, unit] + slopes[1] * second[b, unit]
        if n_on & ONE:
            a = np.uint64(lists[_ON, n_on - ONE])
            _bend(line, sums[row, a], weights[a], second, a)
        for k in range(n_turning):
            a = np.uint64(lists[_TURNING, k])
            turn, passed = -sums[row, a] / weights[a], 0
            for point in range(n_points - 1):
                passed += points[point] <= turn
            lists[_NEXT, a], lists[_FIRST, passed] = lists[_FIRST, passed], a
        for point in range(n_points):
            turning, lists[_FIRST, point] = lists[_FIRST, point], -1
            while turning >= 0:
                turned = np.uint64(turning)
                level, slope = sums[row, turned], weights[turned]
                _bend(line, level if slope > 0 else -level, abs(slope), second, turned)
                turning = lists[_NEXT, turned]
            at, value = np.uint64(row * n_points + point), points[point]
            for other in range(units.shape[1]):
                units[at, other] = line[0, other] + value * line[1, other]


@loose_kernel
def blended(
    sums: np.ndarray,
    X: np.ndarray,
    weights: np.ndarray,
    starts: np.ndarray,
    rows: np.ndarray,
    others: np.ndarray,
    own: np.ndarray,
    units: np.ndarray,
) -> None:
    """First-layer sums of blends, each reached from the one before if that is of the same rows.

    Column j of the user's table is encoded in the columns from `starts[j]` of `X`.
    """
    n_columns = own.shape[1]
    for at in range(len(rows)):
        row, other = np.uint64(rows[at]), np.uint64(others[at])
        follows = at > 0 and rows[at] == rows[at - 1] and others[at] == others[at - 1]
        count = 0
        for j in range(0 if follows else n_columns):
            count += own[at, j]
        from_row = 2 * count > n_columns
        if follows:
            _copy(units, at, units, at - 1)
        else:
            _copy(units, at, sums, row if from_row else other)
        for j in range(n_columns):
            if own[at, j] != (own[at - 1, j] if follows else from_row):
                for column in range(np.uint64(starts[j]), np.uint64(starts[j + 1])):
                    gain = X[row, column] - X[other, column]
                    if gain:
                        _add(units, at, gain if own[at, j] else -gain, weights, column)


@loose_kernel
def relu(units: np.ndarray, bias: np.ndarray) -> None:
    zero = units.dtype.type(0)
    for at in range(len(units)):
        for unit in range(len(bias)):
            units[at, unit] = max(units[at, unit] + bias[unit], zero)


@loose_kernel
def tanh(units: np.ndarray, bias: np.ndarray) -> None:
    """To within a few roundings. Unlike the library's function, this arithmetic vectorises."""
    real = units.dtype.type
    for at in range(len(units)):
        # Take tanh(z / 4) and double the argument twice, in short passes that overlap well.
        for unit in range(len(bias)):
            z = min(max(units[at, unit] + bias[unit], real(-20)), real(20))  # Beyond, it is 1.
            units[at, unit] = z * real(0.25)
        for unit in range(len(bias)):
            z, top, bottom = units[at, unit], real(0), real(0)
            for odd, even in _ODD_AND_EVEN:
                top, bottom = top * (z * z) + real(odd), bottom * (z * z) + real(even)
            units[at, unit] = top * z / bottom
        for unit in range(len(bias)):
            top, bottom = units[at, unit], real(1)
            for _ in range(2):
                top, bottom = real(2) * top * bottom, top * top + bottom * bottom
            units[at, unit] = top / bottom


@loose_kernel
def read_out(units: np.ndarray, weights: np.ndarray, bias: np.ndarray, raw: np.ndarray) -> None:
    """The last layer, whose `weights` are (output, unit)."""
    for at in range(len(units)):
        for output in range(len(bias)):
            total = units.dtype.type(0)
            for unit in range(units.shape[1]):
                total += units[at, unit] * weights[output, unit]
            raw[at, output] = total + bias[output]
