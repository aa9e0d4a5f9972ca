"""Depth images (REP-118): decoding them, and finding the one that belongs to a colour image."""

from __future__ import annotations

import struct
from collections import deque
from pathlib import Path
from typing import Any

import numpy as np

from recap_ros.arrays import Array
from recap_ros.errors import RecapError
from recap_ros.io.encodings import encoding_of, is_compressed, pixel_view, seconds
from recap_ros.io.images import decode_millimetres, reading

MOST_APART = 0.08
"""The seconds by which a depth image's stamp may differ from the colour image's."""

_KEPT_SECONDS = 1.0
_DROPOUT = 0.5
_DUE = 0.6
"""After this share of the depth's period, the next depth image will be nearer in time than the last."""

# Some drivers call their depth mono16.
_TYPES = {"16uc1": "u2", "mono16": "u2", "32fc1": "f4"}
_COMPRESSED_DEPTH_HEADER = struct.Struct("<iff")


def decode_depth(message: Any) -> Array:
    """A depth Image or CompressedImage as (height, width) uint16 millimetres or float32 metres."""
    encoding = encoding_of(message)
    if encoding not in _TYPES:
        raise RecapError(f"'{encoding}' is not a depth encoding; use 16UC1 or 32FC1")
    if not is_compressed(message):
        return pixel_view(message, _TYPES[encoding], 1)[..., 0]
    data = bytes(message.data)
    if "compressedDepth" not in message.format:
        return decode_millimetres(data)
    if message.format.strip().endswith("rvl"):
        raise RecapError("RVL is not supported; set the compressedDepth format to png")
    levels = decode_millimetres(data[_COMPRESSED_DEPTH_HEADER.size :])
    if _TYPES[encoding] == "u2":
        return levels
    # Floats are sent as quantised inverse depth.
    _, gain, offset = _COMPRESSED_DEPTH_HEADER.unpack_from(data)
    return np.divide(gain, levels - offset, out=np.full(levels.shape, np.nan, np.float32), where=levels > 0)


def read_depth(path: Path) -> Array:
    """A 16-bit PNG of millimetres."""
    with reading(path):
        return decode_millimetres(path.read_bytes())


def check_registered(depth: Any, colour: Any) -> None:
    """Refuse a depth message that is not in the colour message's frame: its pixels would see other points."""
    theirs, ours = (message.header.frame_id.lstrip("/") for message in (depth, colour))
    if theirs != ours:
        raise RecapError(
            f"it is in the frame '{theirs}', not in the colour image's '{ours}'; "
            "name the driver's aligned depth topic, or register it with depth_image_proc"
        )


class RecentDepth:
    """The last second of a depth topic, in at most `most` messages."""

    def __init__(self, most: int) -> None:
        self._messages: deque[tuple[float, Any]] = deque(maxlen=most)

    def __bool__(self) -> bool:
        return bool(self._messages)

    def add(self, message: Any) -> None:
        """Take the topic's next message."""
        stamp = seconds(message.header.stamp)
        while self._messages and abs(stamp - self._messages[0][0]) > _KEPT_SECONDS:
            self._messages.popleft()
        self._messages.append((stamp, message))

    def is_due(self, colour: Any) -> bool:
        """Whether better depth for this colour message is probably on its way."""
        if len(self._messages) < 2 or self._messages[-1][1].header.frame_id != colour.header.frame_id:
            return False
        stamps = [stamp for stamp, _ in self._messages]
        return bool(_DUE * np.median(np.diff(stamps)) < seconds(colour.header.stamp) - stamps[-1] < _DROPOUT)

    def paired(self, colour: Any) -> Array | None:
        """The depth for a colour message; None if there is none of its time."""
        if not self._messages:
            return None
        # Of equal stamps, the last counts.
        wanted = seconds(colour.header.stamp)
        stamp, message = min(reversed(self._messages), key=lambda item: abs(item[0] - wanted))
        check_registered(message, colour)
        return decode_depth(message) if abs(stamp - wanted) <= MOST_APART else None
