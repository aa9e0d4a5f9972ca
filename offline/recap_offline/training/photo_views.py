"""Finder samples from photos with boxes."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from recap_offline.datasets.coco import Photo
from recap_offline.training.cache import Sample
from recap_offline.training.finder import BoxedImage, finder_sample
from recap_ros.inference.tokens import CROP
from recap_ros.io.images import read_image

_SMALLEST_WINDOW = 40


def photo_sample(groups: Sequence[Sequence[Photo]], category: str, rng: np.random.Generator) -> Sample:
    """A view like the search's, of a random photo from a random one of the `groups`."""
    return finder_sample(_any_photo(groups, category, rng), rng)


def photo_close_up(groups: Sequence[Sequence[Photo]], category: str, rng: np.random.Generator) -> Sample:
    """A crop like the tracker's. Where the photo has nothing to find, it is of any detail, however small."""
    source = _any_photo(groups, category, rng)
    if not len(source.boxes) and not len(source.ignored):
        size = np.array(source.image.shape[:2])
        window = np.minimum(size, round(_SMALLEST_WINDOW * (size.max() / _SMALLEST_WINDOW) ** rng.random() ** 0.7))
        top, left = rng.integers(size - window + 1)
        source = BoxedImage(source.image[top : top + window[0], left : left + window[1]], source.boxes)
    return finder_sample(source, rng, CROP)


def _any_photo(groups: Sequence[Sequence[Photo]], category: str, rng: np.random.Generator) -> BoxedImage:
    group = groups[int(rng.integers(len(groups)))]
    photo = group[int(rng.integers(len(group)))]
    return BoxedImage(read_image(photo.path), photo.boxes(category), photo.boxes(category, crowd=True))
