"""The train, validation and test split, fixed by name so that it never depends on order or on what else is there."""

from __future__ import annotations

import hashlib
from typing import Literal

Split = Literal["train", "validation", "test"]


def split_of(group: str) -> Split:
    """The split of a whole video, physical object, house or photo: 70, 10 and 20 % of all names."""
    bucket = int.from_bytes(hashlib.sha256(group.encode()).digest()[:4], "big") % 10
    return "test" if bucket < 2 else "validation" if bucket == 2 else "train"
