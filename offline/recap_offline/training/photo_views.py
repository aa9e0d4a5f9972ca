"""Finder samples from photos with boxes. Each has the targets of several categories, in their order."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from recap_offline.datasets.coco import Photo
from recap_offline.training.cache import Sample
from recap_offline.training.finder import VIEW, BoxedImage, finder_samples
from recap_ros.inference.tokens import CROP
from recap_ros.io.images import read_image

_SMALLEST_WINDOW = 40


def photo_sample(groups: Sequence[Sequence[Photo]], categories: Sequence[str], rng: np.random.Generator) -> Sample:
    """A view like the search's, of a random photo from a random one of the `groups`."""
    return finder_samples(_any_photo(groups, categories, rng), rng, VIEW)


def photo_close_up(groups: Sequence[Sequence[Photo]], categories: Sequence[str], rng: np.random.Generator) -> Sample:
    """A crop like the tracker's. Where the photo has nothing to find, it is of any detail, however small."""
    sources = _any_photo(groups, categories, rng)
    if not any(len(source.boxes) or len(source.ignored) for source in sources):
        size = np.array(sources[0].image.shape[:2])
        window = np.minimum(size, round(_SMALLEST_WINDOW * (size.max() / _SMALLEST_WINDOW) ** rng.random() ** 0.7))
        top, left = rng.integers(size - window + 1)
        sources = [BoxedImage(x.image[top : top + window[0], left : left + window[1]], x.boxes) for x in sources]
    return finder_samples(sources, rng, CROP)


def _any_photo(groups: Sequence[Sequence[Photo]], names: Sequence[str], rng: np.random.Generator) -> list[BoxedImage]:
    group = groups[int(rng.integers(len(groups)))]
    photo = group[int(rng.integers(len(group)))]
    image = read_image(photo.path)
    return [BoxedImage(image, photo.boxes(name), photo.boxes(name, crowd=True)) for name in names]
