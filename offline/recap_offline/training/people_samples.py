"""Drawing training crops for the initialiser, and whole views for its finder."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from recap_offline.datasets.coco import Photo
from recap_offline.training.cache import Sample
from recap_offline.training.finder import BoxedImage, finder_sample, finder_targets
from recap_offline.training.people_shots import (
    UNKNOWN,
    Figure,
    Shot,
    cut,
    passed,
    pasted,
    random_frame,
    read_shot,
    with_stick_parts,
)
from recap_offline.training.photometric import degrade
from recap_ros.arrays import Array, Image
from recap_ros.geometry import boxes
from recap_ros.geometry.resample import warp
from recap_ros.inference.tokens import CROP, CROP_CELLS, PATCH
from recap_ros.io.images import read_image
from recap_ros.people.focus import cells_of
from recap_ros.people.initialiser import (
    JOINT_CELLS,
    PART_CELLS,
    box_shape,
    crop_around,
    crop_from_map,
    detail_of,
    inside,
    moved,
)
from recap_ros.people.opinions import halves
from recap_ros.people.result import COCO_JOINTS, MIRRORED

_FULL_HEIGHT = 130.0
"""People are drawn in proportion to their size, up to this one in pixels."""
_LEAST_POINTS = 12
_CUT, _PASTE, _COVER, _TURN = 0.35, 0.15, 0.2, 0.6
_CLOSER, _PASSED, _SPARSE = 0.2, 0.3, 0.5
_TURN_DEGREES = 14.0


@dataclass(frozen=True)
class Source:
    """Photos, their share of the samples, and whether to draw rough part labels along their bones."""

    photos: Sequence[Photo]
    share: float
    sticks: bool = False


class PeopleSampler:
    """Stages camera frames from the sources, with `rooms` as surroundings.

    `passers` are photos of one person each, with part labels. They come between the camera and some crops' people.
    """

    def __init__(self, sources: Sequence[Source], rooms: Sequence[Photo], passers: Sequence[Photo] = ()) -> None:
        self._rooms, self._passers = rooms, passers
        self._photos = [(photo, source.sticks) for source in sources for photo in source.photos]
        weights = [np.array([_photo_weight(photo) for photo in source.photos]) for source in sources]
        shares = np.concatenate([source.share * w / w.sum() for source, w in zip(sources, weights, strict=True)])
        self._shares = shares / shares.sum()

    def crop(self, rng: np.random.Generator) -> Sample:
        """A crop as `Initialiser.read` takes it, from an imperfect box, with the head's and the finder's targets."""
        shot, subject = self._shot(rng)
        if rng.random() < _PASTE:
            shot = pasted(shot, self._room(rng), 1.5, rng)
        if self._passers and shot.figures and rng.random() < _PASSED:
            passer = self._passers[int(rng.integers(len(self._passers)))]
            shot = passed(shot, shot.figures[subject], read_shot(passer), rng)
        figure = shot.figures[subject] if shot.figures else _false_figure(shot, rng)
        return crop_sample(shot, figure, self._room(rng), rng)

    def decoy(self, rng: np.random.Generator) -> Sample:
        """A crop from a false detection, often at the frame's edge. Without these, every crop seems to show someone."""
        shot, _ = self._shot(rng)
        if not shot.figures and rng.random() < 0.5:
            shot = cut(shot, np.tile(shot.size, 2) * (rng.uniform(0, 0.3, 4) + np.array([0, 0, 0.7, 0.7])))
        return crop_sample(shot, _false_figure(shot, rng), self._room(rng), rng)

    def view(self, rng: np.random.Generator) -> Sample:
        """A view as the search takes it, with the finder's targets."""
        shot, _ = self._shot(rng)
        if rng.random() < 0.55:
            shot = pasted(shot, self._room(rng), rng.uniform(1.2, 3.2), rng)
        return view_sample(shot, rng)

    def _room(self, rng: np.random.Generator) -> Image:
        return read_image(self._rooms[int(rng.integers(len(self._rooms)))].path)

    def _shot(self, rng: np.random.Generator) -> tuple[Shot, int]:
        """A shot, perhaps cut through one person, and that person's index."""
        photo, sticks = self._photos[rng.choice(len(self._photos), p=self._shares)]
        shot = read_shot(photo)
        if not shot.figures:
            return shot, 0
        if sticks:
            shot = with_stick_parts(shot, photo)
        sizes = np.array([np.ptp(figure.points, axis=0).max() for figure in shot.figures])
        weights = _size_weight(sizes) * [1.0 if figure.known.any() else 0.01 for figure in shot.figures]
        subject = int(rng.choice(len(weights), p=weights / weights.sum()))
        if rng.random() < _CUT:
            framed = cut(shot, random_frame(shot, shot.figures[subject], rng))
            if len(framed.figures[subject].points) >= _LEAST_POINTS:
                shot = framed
        return shot, subject


def crop_sample(shot: Shot, figure: Figure, room: Image, rng: np.random.Generator) -> Sample:
    """A crop round a figure's imperfect box, with its targets. A piece of the `room` may hide some of it."""
    turn = _random_turn(rng)
    box = boxes.bounds(moved(figure.points, turn))
    if rng.random() < _CLOSER and np.ptp(box[1::2]) > _FULL_HEIGHT:
        box = halves(box)[rng.integers(2)]
    box = _jittered(box, rng)
    image_from_crop = np.linalg.inv(turn) @ crop_around(box)
    crop_from_image = np.linalg.inv(image_from_crop)

    pixels = warp(shot.image, image_from_crop, CROP, CROP)
    if rng.random() < _COVER:
        _cover(pixels, room, rng)
    # A camera's faults do not reach the black beyond its frame.
    pixels = degrade(pixels, rng)
    pixels[warp(np.ones(shot.parts.shape, np.uint8), image_from_crop, CROP, CROP) == 0] = 0

    order = MIRRORED if np.linalg.det(turn) < 0 else slice(None)
    joints = moved(figure.joints[order], np.linalg.inv(crop_from_map(JOINT_CELLS)) @ crop_from_image)
    joints[~(inside(joints, JOINT_CELLS, JOINT_CELLS) & inside(figure.joints[order], *shot.size))] = np.nan
    flags = cv2.INTER_NEAREST | cv2.WARP_INVERSE_MAP
    image_from_map = (image_from_crop @ crop_from_map(PART_CELLS))[:2]
    parts = cv2.warpAffine(shot.parts, image_from_map, (PART_CELLS, PART_CELLS), flags=flags)
    if (shot.parts == UNKNOWN).all():
        parts[:] = UNKNOWN
    return {
        "pixels": pixels,
        "detail": detail_of(pixels),
        "shape": box_shape(box),
        "joints": joints.astype(np.float32),
        "known": figure.known[order],
        "parts": parts,
        "cells": _keyframe_cells(
            parts, moved(figure.points, np.linalg.inv(crop_from_map(PART_CELLS)) @ crop_from_image), rng
        ),
        **_crop_finder_targets(shot, crop_from_image),
    }


def _keyframe_cells(parts: Array, points: Array, rng: np.random.Generator) -> Array:
    """The cells to encode: all, as in a still, or those of the people and of some motion, as in a keyframe."""
    if rng.random() > _SPARSE:
        return np.ones((CROP_CELLS, CROP_CELLS), bool)
    body = np.zeros_like(parts)
    body[tuple(points[inside(points, PART_CELLS, PART_CELLS)].round().astype(int).clip(0, PART_CELLS - 1).T[::-1])] = 1
    people = (parts > 0) & (parts != UNKNOWN)
    if not people.any():
        people = cv2.morphologyEx(cv2.dilate(body, None), cv2.MORPH_CLOSE, np.ones((9, 9), np.uint8)) > 0
    shifted = np.roll(people, rng.normal(0, 1.5, 2).round().astype(int), (0, 1))
    return cells_of(people | shifted) | (rng.random((CROP_CELLS, CROP_CELLS)) < 0.025)


def view_sample(shot: Shot, rng: np.random.Generator) -> Sample:
    """A random view of a shot, with the finder's targets."""
    found = np.array([boxes.bounds(f.points) for f in shot.figures if len(f.points)]).reshape(-1, 4)
    return finder_sample(BoxedImage(shot.image, found, shot.ignored), rng)


def _size_weight(sizes: Array) -> Array:
    return (sizes / _FULL_HEIGHT).clip(0.01, 1) ** 2


def _photo_weight(photo: Photo) -> float:
    found = photo.boxes("person")
    return max(float(_size_weight((found[:, 2:] - found[:, :2]).max(1)).sum()), 0.5)


def _false_figure(shot: Shot, rng: np.random.Generator) -> Figure:
    """A random box. If the shot shows nobody, all of its joints are known to be out of view."""
    size = shot.size * np.exp(rng.uniform(-2.0, -0.3) + rng.normal(0, 0.3, 2)).clip(max=1)
    corner = rng.uniform(-0.25, 1.25, 2).clip(0, 1) * (shot.size - size)
    known = np.full(len(COCO_JOINTS), not shot.figures and not len(shot.ignored))
    return Figure(np.full((len(known), 2), np.nan), known, np.array([corner, corner + size]))


def _random_turn(rng: np.random.Generator) -> Array:
    """A 3x3 rotation, slight stretch and, half of the time, mirror."""
    angle = rng.normal(0, _TURN_DEGREES) * (rng.random() < _TURN)
    stretch = np.exp(rng.normal(0, 0.05)) * rng.choice([-1, 1])
    return np.vstack([cv2.getRotationMatrix2D((0, 0), angle, 1), (0, 0, 1)]) @ np.diag([stretch, 1, 1])


def _jittered(box: Array, rng: np.random.Generator) -> Array:
    size = np.maximum(box[2:] - box[:2], 4)
    centre = (box[:2] + box[2:]) / 2 + rng.normal(0, 0.05, 2) * size
    half = size / 2 * np.exp(rng.normal(0, 0.08, 2) + rng.normal(0.02, 0.09))
    return np.concatenate([centre - half, centre + half])


def _cover(pixels: Image, room: Image, rng: np.random.Generator) -> None:
    """Hide a small patch of the crop behind a piece of a room."""
    width, height = rng.integers(CROP // 12, CROP // 4, 2)
    left, top = rng.integers(CROP // 8, CROP - CROP // 8 - np.array([width, height]))
    pixels[top : top + height, left : left + width] = cv2.resize(room, (CROP, CROP))[-height:, left : left + width]


def _crop_finder_targets(shot: Shot, crop_from_image: Array) -> Sample:
    found: list[Array] = []
    ignored: list[Array] = []
    for figure in shot.figures:
        points = moved(figure.points, crop_from_image)
        shown = inside(points, CROP, CROP)
        if shown.any():
            box = boxes.bounds(points[shown])
            clear = shown.mean() > 0.4 and len(points) >= _LEAST_POINTS and boxes.area(box) > (2 * PATCH) ** 2
            (found if clear else ignored).append(box)
    ignored += [boxes.bounds(moved(boxes.corners(box), crop_from_image)) for box in shot.ignored]
    return finder_targets(np.reshape(found, (-1, 4)), np.reshape(ignored, (-1, 4)), CROP_CELLS, CROP_CELLS)
