"""Where the `vggt` backbone's two checkpoints are, and which ones they are."""

from __future__ import annotations

import hashlib
from pathlib import Path

from safetensors import SafetensorError, safe_open

from recap_ros.errors import RecapError
from recap_ros.inference.hub import checkpoint

VGGT = "vggt"
VGGT_CELLS = 37
"""The tokens along a side of its crop, which is 518 pixels."""

_SOURCES = (
    ("facebook/VGGT-1B", "RECAP_VGGT", "aggregator.camera_token"),
    ("facebook/dinov2-base", "RECAP_VGGT_SEMANTICS", "embeddings.cls_token"),
)


def vggt_files() -> tuple[list[Path], str]:
    """The checkpoints of VGGT and of the semantic stream, and a digest that tells them from other trainings."""
    paths, digest = [], hashlib.sha256()
    for repository, variable, tensor in _SOURCES:
        paths.append(checkpoint(repository, variable))
        try:
            with safe_open(paths[-1], "numpy") as file:
                digest.update(file.get_tensor(tensor).tobytes())
        except (OSError, SafetensorError) as error:
            raise RecapError(f"cannot read {paths[-1]} as {repository}: {error}") from error
    return paths, digest.hexdigest()
