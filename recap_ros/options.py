"""Options that the command line and the nodes share."""

from __future__ import annotations

import cv2
from threadpoolctl import threadpool_limits


def parse_names(text: str) -> list[str] | None:
    """The models in a list with commas. `none` is no model; `all`, or nothing, gives `None`: every model."""
    names = [name.strip() for name in text.split(",") if name.strip()]
    match [name.lower() for name in names]:
        case [] | ["all"]:
            return None
        case ["none"]:
            return []
    return list(dict.fromkeys(names))


def limit_threads(threads: int) -> None:
    """Keep this process's OpenCV within `threads`, and its BLAS on one: the matrices are too small to share out."""
    cv2.setNumThreads(threads)
    threadpool_limits(1, "blas")
