"""Masks from a box or clicks, by SAM 2.1. It looks at a small crop round each prompt, which a CPU can afford."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

import cv2
import numpy as np

from recap_ros.arrays import Array, Image
from recap_ros.errors import RecapError
from recap_ros.geometry.boxes import bounds, clip
from recap_ros.geometry.resample import shrink
from recap_ros.inference.hub import checkpoint
from recap_ros.inference.runtime import Runtime

if TYPE_CHECKING:
    from recap_ros.inference.network.deploy import Deployable

MODEL = "facebook/sam2.1-hiera-tiny"
REVISION = "de431c4043854a71d8101e17995dfe596bf101a5"
SIZE = 448
"""The network's input side. Multiples of 224 fill its attention windows without padding."""

_FILES = ("config.json", "model.safetensors")
_CONTEXT = 0.25
"""The crop reaches this share of a box's longer side past the box."""
_CORNER_LABELS = (2, 3)


def _no_points() -> Array:
    return np.zeros((0, 2))


@dataclass(frozen=True, eq=False)
class Prompt:
    """What marks an object: its `box` (left, top, right, bottom), clicks (N, 2) `on` it, and clicks `off` it."""

    box: Array | None = None
    on: Array = field(default_factory=_no_points)
    off: Array = field(default_factory=_no_points)


def sam_folder() -> Path:
    """The folder `RECAP_SAM`, else the model's folder in the hub's cache, which is filled once."""
    paths = [checkpoint(MODEL, "RECAP_SAM", REVISION, name) for name in _FILES]
    if missing := [path for path in paths if not path.is_file()]:
        raise RecapError(f"RECAP_SAM is {missing[0].parent}, which lacks the {missing[0].name} of {MODEL}")
    return paths[0].parent


class Segmenter:
    """SAM 2.1 at `size` pixels, a multiple of 32."""

    def __init__(self, runtime: Runtime, size: int = SIZE) -> None:
        folder = sam_folder()

        def build() -> Deployable:
            from recap_offline.annotation.network.sam import deployable

            return deployable(folder, size)

        self._size = size
        self._network = runtime.load(build, f"{REVISION} {(folder / _FILES[1]).stat().st_size} {size}")

    def __call__(self, image: Image, prompt: Prompt, region: Array | None = None) -> tuple[Array, float]:
        """The best (H, W) boolean mask, with the model's estimate of its IoU."""
        masks, scores = self.candidates(image, prompt, region)
        return masks[0], float(scores[0])

    def candidates(self, image: Image, prompt: Prompt, region: Array | None = None) -> tuple[Array, Array]:
        """Three masks (3, H, W), roughly a whole, a part and a subpart, with their scores (3,), the best first.

        Only the box `region` and its surroundings are looked at: by default the prompt's box, or else the whole image.
        """
        height, width = image.shape[:2]
        corners = _no_points() if prompt.box is None else np.reshape(prompt.box, (2, 2))
        if region is None:
            region = bounds(np.concatenate([corners, prompt.on])) if len(corners) else np.array([0, 0, width, height])
        margin = _CONTEXT * max(region[2:] - region[:2]) + 1
        left, top, right, bottom = clip(region + margin * np.array([-1, -1, 1, 1]), width, height).round().astype(int)
        crop = image[top : bottom + 1, left : right + 1]
        extent = crop.shape[1::-1]

        points = (np.concatenate([corners, prompt.on, prompt.off]) - (left, top) + 0.5) * self._size / extent - 0.5
        labels = np.array([*_CORNER_LABELS[: len(corners)], *[1] * len(prompt.on), *[0] * len(prompt.off)], np.int64)
        logits, scores = self._network(shrink(crop, self._size, self._size), points.astype(np.float32), labels)

        order = np.argsort(-scores)
        masks = np.zeros((len(order), height, width), bool)
        masks[:, top : bottom + 1, left : right + 1] = [cv2.resize(logits[index], extent) > 0 for index in order]
        return masks, scores[order]
