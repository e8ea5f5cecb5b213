"""XGBoost's binary model format, Universal Binary JSON, read without visiting each tree."""

import struct
from typing import Any

import numpy as np

from feffects.models.replica import Unreadable

# Type markers, as formats that both struct and NumPy understand.
_FORMATS = dict(zip(b"iUIlLdD", (">b", ">B", ">h", ">i", ">q", ">f", ">d"), strict=True))
_CONSTANTS = dict(zip(b"TFZ", (True, False, None), strict=True))
# A typed array opens with "[$", its type, "#L" and an 8-byte count, whose upper half is zero.
_OPENING = np.frombuffer(b"[$?#L\0\0\0\0", np.uint8)
_HEADER = 13


class Trees:
    """The typed arrays of a list of objects that all have the same keys."""

    def __init__(self, data: bytearray, start: int, count: int) -> None:
        self.data = data
        self.first, _ = parse(data, start)
        self.keys = [key for key, value in self.first.items() if isinstance(value, np.ndarray)]
        octets = np.frombuffer(data, np.uint8)
        found = start + np.flatnonzero(octets[start + 1 : -_HEADER] == ord("$"))
        for offset in (0, *range(3, len(_OPENING))):
            found = found[octets[found + offset] == _OPENING[offset]]
        found = np.resize(found, (count, len(self.keys)))
        if (octets[found + 2] != octets[found[0] + 2]).any():
            raise Unreadable("the model's trees are not all of one kind")
        self.offsets = found + _HEADER
        self.counts = octets[self.offsets[..., None] + np.arange(-4, 0)].view(">u4")[..., 0]
        _, self.end = parse(data, int(start + found[-1, 0] - found[0, 0]))

    def lengths(self, key: str, trees: int) -> np.ndarray:
        return self.counts[:trees, self.keys.index(key)].astype(np.int64)

    def joined(self, key: str, trees: int) -> np.ndarray:
        """One array of the first so many trees, end to end."""
        dtype, view = self.first[key].dtype, memoryview(self.data)
        begins = self.offsets[:trees, self.keys.index(key)]
        ends = begins + self.lengths(key, trees) * dtype.itemsize
        parts = [view[a:b] for a, b in zip(begins.tolist(), ends.tolist(), strict=True)]
        return np.frombuffer(b"".join(parts), dtype).astype(dtype.newbyteorder("="))


def parse(data: bytearray, at: int = 0) -> tuple[Any, int]:
    """The value at an offset and the offset after it. A list named "trees" becomes `Trees`."""
    marker, at = data[at], at + 1
    if form := _FORMATS.get(marker):
        return struct.unpack_from(form, data, at)[0], at + struct.calcsize(form)
    if marker in _CONSTANTS:
        return _CONSTANTS[marker], at
    if marker == ord("S"):
        return _text(data, at)
    if marker == ord("["):
        return _array(data, at)
    if marker == ord("{"):
        return _object(data, at)
    raise Unreadable(f"unknown marker {chr(marker)!r} in the saved model")


def _text(data: bytearray, at: int) -> tuple[str, int]:
    length, at = parse(data, at)
    return data[at : at + length].decode(), at + length


def _array(data: bytearray, at: int) -> tuple[Any, int]:
    if data[at] == ord("$"):
        count, start = parse(data, at + 3)
        array = np.frombuffer(data, _FORMATS[data[at + 1]], count, start)
        return array, start + array.nbytes
    count, at = parse(data, at + 1)
    items = []
    for _ in range(count):
        item, at = parse(data, at)
        items.append(item)
    return items, at


def _object(data: bytearray, at: int) -> tuple[dict[str, Any], int]:
    members: dict[str, Any] = {}
    while data[at] != ord("}"):
        key, at = _text(data, at)
        if key == "trees" and members.get("tree_info"):
            count, at = parse(data, at + 2)
            members[key] = Trees(data, at, count)
            at = members[key].end
        else:
            members[key], at = parse(data, at)
    return members, at + 1
