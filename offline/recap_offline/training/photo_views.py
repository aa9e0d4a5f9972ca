"""Finder samples from photos with boxes."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from recap_offline.datasets.coco import Photo
from recap_offline.training.cache import Sample
from recap_offline.training.finder import BoxedImage, finder_sample
from recap_ros.io.images import read_image


def photo_sample(groups: Sequence[Sequence[Photo]], category: str, rng: np.random.Generator) -> Sample:
    """A view of a random photo from a random one of the `groups`."""
    group = groups[rng.integers(len(groups))]
    photo = group[rng.integers(len(group))]
    return finder_sample(BoxedImage(read_image(photo.path), photo.boxes(category), photo.boxes(category, True)), rng)
