"""The cells of a crop that a keyframe has to encode. The background that has not changed is left out."""

from __future__ import annotations

import cv2
import numpy as np

from recap_ros.arrays import Array
from recap_ros.geometry.resample import warp
from recap_ros.inference.tokens import CROP_CELLS
from recap_ros.people.initialiser import PART_CELLS, Reading, box_shape, crop_around, crop_from_map

_BACKGROUND = 0.5
_CHANGED_LEVELS = 24
_CENTRES = (np.arange(CROP_CELLS) + 0.5) / CROP_CELLS - 0.5
_MARGIN = np.ones((5, 5), np.uint8)
"""In cells of the part maps."""
_LEAST = 4


def within(box: Array) -> Array:
    """The mask of a box's crop that holds the box and its margin, but not what lies beside them."""
    reach = box_shape(box) / 2
    return np.logical_and.outer(*(np.abs(_CENTRES) < side for side in reach[::-1]))


def focus(box: Array, last: Reading, then: Array, now: Array) -> Array:
    """The mask of a box's crop: whoever was read in the grey image `then`, and what differs `now` beside them.

    A change that lies apart, such as a moving shadow, is left out: the network would take that island for a limb.
    """
    image_from_map = crop_around(box) @ crop_from_map(PART_CELLS)
    last_from_map = cv2.invertAffineTransform(last.image_from_map) @ image_from_map
    people = warp(1 - last.parts[..., 0], last_from_map, PART_CELLS, PART_CELLS) > 1 - _BACKGROUND
    changed = cv2.absdiff(*(warp(grey, image_from_map, PART_CELLS, PART_CELLS) for grey in (then, now)))
    regions = cv2.connectedComponents(cv2.dilate((people | (changed > _CHANGED_LEVELS)).view(np.uint8), _MARGIN))[1]
    return cells_of(np.isin(regions, regions[people]))


def cells_of(mask: Array) -> Array:
    """The cells that a mask on the part maps covers by more than a sliver."""
    return np.asarray(mask.reshape(CROP_CELLS, -1, CROP_CELLS, PART_CELLS // CROP_CELLS).sum((1, 3)) >= _LEAST)
