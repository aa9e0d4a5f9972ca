"""From shapes in correspondence to the model that `recap run` loads."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from recap_offline.outlines.aam import build_aam
from recap_offline.outlines.appearance import Level
from recap_offline.outlines.locator import train_locator
from recap_offline.outlines.registered import Registered
from recap_ros.arrays import Array
from recap_ros.inference.encoder import Encoder
from recap_ros.outlines.storage import BuiltModel


def build_model(
    name: str, registered: Registered, levels: Sequence[Level], backdrops: Sequence[Path], encoder: Encoder
) -> tuple[BuiltModel, Array]:
    """The model, and the errors in sizes of a draft's fits to held-out examples."""
    shape, curves, examples = registered.shape, registered.curves, registered.examples
    aam, errors = build_aam(shape, examples, [(level, registered.points_for(level)) for level in levels], encoder)
    return BuiltModel(name, aam, curves, train_locator(shape, curves, examples, backdrops, encoder)), errors
