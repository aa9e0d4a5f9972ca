"""Model-labelled part maps for photos that have only joints, which put the model right where they contradict it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
from tqdm import tqdm

from recap_offline.datasets.coco import Photo
from recap_offline.training.people_shots import UNKNOWN, Shot, limbs, read_shot, torso_length
from recap_ros.arrays import Array
from recap_ros.files import atomic_path
from recap_ros.geometry import boxes
from recap_ros.geometry.resample import warp
from recap_ros.people.initialiser import PARTS, Initialiser, Reading
from recap_ros.people.opinions import studied

_SMALLEST = 60
_BONE_WIDTH = 0.12
"""In torso lengths."""
_BONE_ODDS = 6.0
_SURE = 0.6


def with_guessed_parts(photos: Sequence[Photo], initialiser: Initialiser, folder: Path) -> list[Photo]:
    """The photos, with part labels that are kept in a folder."""
    paths = [folder / f"{photo.path.stem}.npy" for photo in photos]
    for photo, path in zip(tqdm(photos, folder.name, mininterval=10), paths, strict=True):
        if not path.exists():
            shot = read_shot(photo)
            found = [box for box in (boxes.bounds(x.points) for x in shot.figures) if np.ptp(box[1::2]) > _SMALLEST]
            readings = [studied(initialiser, shot.image, initialiser.read(shot.image, x, True), x) for x in found]
            with atomic_path(path) as partial:
                np.save(partial, guessed_parts(shot, readings))
    return [replace(x, record=x.record | {"guessed_parts": path}) for x, path in zip(photos, paths, strict=True)]


def guessed_parts(shot: Shot, readings: Sequence[Reading]) -> Array:
    """The (H, W) labels: the likeliest part, with better odds along its bone; `UNKNOWN` where none is sure."""
    odds = np.zeros((*shot.parts.shape, len(PARTS)), np.float32)
    for reading in readings:
        sharpness = 1 / reading.image_from_map[0, 0]
        odds += sharpness * warp(reading.parts, cv2.invertAffineTransform(reading.image_from_map), *shot.size)
    bones = np.ones((len(PARTS), *shot.parts.shape), np.float32)
    for figure in shot.figures:
        width = max(round(_BONE_WIDTH * torso_length(figure.joints)), 1)
        for name, *ends in limbs(figure.joints):
            if name != "torso":
                start, end = np.round(ends).astype(int).tolist()
                cv2.line(bones[PARTS.index(name)], start, end, (_BONE_ODDS,), width)
    odds *= bones.transpose(1, 2, 0)
    return np.where(odds.max(2) > _SURE * odds.sum(2), odds.argmax(2), UNKNOWN).astype(np.uint8)
