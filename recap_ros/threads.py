"""Keeping OpenCV's and BLAS's thread pools in check. Their idle workers spin, and slow the networks down."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

import cv2
from threadpoolctl import ThreadpoolController, threadpool_limits

_pools = cache(ThreadpoolController)


def limit_threads(threads: int) -> None:
    """Keep this process's OpenCV within `threads`, and its BLAS on one: the matrices are too small to share out."""
    cv2.setNumThreads(threads)
    threadpool_limits(1, "blas")


@contextmanager
def serial() -> Iterator[None]:
    """Within the block, both use the calling thread alone."""
    before = cv2.getNumThreads()
    cv2.setNumThreads(1)
    try:
        with _pools().limit(limits=1, user_api="blas"):
            yield
    finally:
        cv2.setNumThreads(before)
