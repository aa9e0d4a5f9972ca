"""Labelled photos of people in one form, and the camera frames that can be staged from them."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import cv2
import numpy as np

from recap_offline.datasets.coco import Photo
from recap_offline.datasets.people import (
    ANKLES,
    ELBOWS,
    HIPS,
    KNEES,
    SHOULDERS,
    WRISTS,
    people_of,
    read_joints,
    read_parts,
)
from recap_ros.arrays import Array, Image
from recap_ros.geometry import boxes
from recap_ros.io.images import read_image
from recap_ros.people.initialiser import PARTS, inside
from recap_ros.people.result import COCO_JOINTS

UNKNOWN = 255
"""The part label of a pixel that does not count."""

_HAND = 0.4
"""How far the hand reaches past the wrist, in forearms."""
_THICKNESS = 0.11
"""Half a limb's width, in torso lengths."""
_GRID = np.stack(np.meshgrid(*[np.linspace(0, 1, 24)] * 2), -1).reshape(-1, 2)


@dataclass(frozen=True, eq=False)
class Figure:
    """One person: (17, 2) joints, NaN if unlabelled; (17,) which of them are `known`; (N, 2) points on their body.

    A joint that is known but has no place is one that cannot be seen.
    """

    joints: Array
    known: Array
    points: Array

    def shifted(self, offset: Array) -> Figure:
        """The same person, moved by (2,) pixels."""
        return Figure(self.joints + offset, self.known, self.points + offset)


@dataclass(frozen=True, eq=False)
class Shot:
    """An image, its people, its (H, W) part labels, and (M, 4) boxes that may hold people without labels."""

    image: Image
    figures: list[Figure]
    parts: Array
    ignored: Array

    @property
    def size(self) -> Array:
        """Width and height."""
        return np.array(self.image.shape[1::-1])


def read_shot(photo: Photo) -> Shot:
    """A photo of any of the sets. One that has no person labels must show nobody."""
    image = read_image(photo.path)
    people, found = people_of(photo), photo.boxes("person")
    ignored = photo.boxes("person", crowd=True)
    parts = np.full(image.shape[:2], UNKNOWN if people else 0, np.uint8)
    if "guessed_parts" in photo.record:
        parts = np.load(photo.record["guessed_parts"])
    if "parts_file" in photo.record:
        parts = read_parts(photo)
        figures = [_masked_figure(box, parts) for box in found]
    elif people and "extra_keypoints" in people[0]:
        figures = [_lone_figure(people[0])]
        if "head_top" in people[0]["extra_keypoints"]:
            ignored = np.array([[0.0, 0.0, *image.shape[1::-1]]])
    else:
        figures = [_boxed_figure(person, box) for person, box in zip(people, found, strict=True)]
    figures = [replace(f, points=f.points[inside(f.points, *image.shape[1::-1])]) for f in figures]
    return Shot(image, [figure for figure in figures if len(figure.points)], parts, ignored)


def limbs(joints: Array) -> list[tuple[str, Array, Array]]:
    """The part name and the two ends of each limb whose ends are labelled, hindmost first."""
    hands = joints[WRISTS] + _HAND * (joints[WRISTS] - joints[ELBOWS])
    ends = (
        ("torso", joints[SHOULDERS], joints[HIPS]),
        ("torso", joints[SHOULDERS], joints[HIPS[::-1]]),
        ("upper_leg", joints[HIPS], joints[KNEES]),
        ("lower_leg", joints[KNEES], joints[ANKLES]),
        ("upper_arm", joints[SHOULDERS], joints[ELBOWS]),
        ("lower_arm", joints[ELBOWS], hands),
    )
    return [(name, a, b) for name, *pair in ends for a, b in zip(*pair, strict=True) if np.isfinite(a + b).all()]


def with_stick_parts(shot: Shot, photo: Photo) -> Shot:
    """Rough part labels along the bones of a Leeds Sports Pose photo, with a band around them that does not count."""
    figure, extra = shot.figures[0], people_of(photo)[0]["extra_keypoints"]
    sticks = limbs(figure.joints)
    if all(extra.get(name, [0])[-1] for name in ("neck", "head_top")):
        neck, top = np.array(extra["neck"][:2]), np.array(extra["head_top"][:2])
        sticks.append(("head", 0.7 * neck + 0.3 * top, 0.2 * neck + 0.8 * top))
    reach = _THICKNESS * torso_length(figure.joints)
    parts = np.full_like(shot.parts, 0 if len(sticks) == 13 else UNKNOWN)
    for band in (True, False):
        for name, start, end in sticks:
            width = reach * (4.5 if band else 1.4) * (1 if "arm" in name else 1.5)
            label = UNKNOWN if band else PARTS.index(name)
            cv2.line(parts, start.astype(int).tolist(), end.astype(int).tolist(), (label,), max(round(width), 1))
    return replace(shot, parts=parts)


def cut(shot: Shot, box: Array) -> Shot:
    """What a camera would see whose frame is this box."""
    low = np.clip(box[:2].round(), 0, shot.size - 2).astype(int)
    high = np.clip(box[2:].round() + 1, low + 2, shot.size).astype(int)
    window = np.s_[low[1] : high[1], low[0] : high[0]]
    figures = []
    for figure in (figure.shifted(-low) for figure in shot.figures):
        joints = np.where(inside(figure.joints, *(high - low))[:, None], figure.joints, np.nan)
        figures.append(Figure(joints, figure.known, figure.points[inside(figure.points, *(high - low))]))
    return Shot(shot.image[window], figures, shot.parts[window], shot.ignored - np.tile(low, 2))


def pasted(shot: Shot, room: Image, zoom: float, rng: np.random.Generator) -> Shot:
    """The shot somewhere on a room that is `zoom` times its size, often at an edge of the frame."""
    size = np.maximum(shot.size, (zoom * np.sqrt(shot.size.prod() * np.array([4 / 3, 3 / 4]))).astype(int))
    offset = (rng.uniform((-0.2, 0), (1.2, 1.7)).clip(0, 1) * (size - shot.size)).astype(int)
    window = np.s_[offset[1] : offset[1] + shot.size[1], offset[0] : offset[0] + shot.size[0]]
    image = np.asarray(cv2.resize(room, size.tolist()), np.uint8)
    parts = np.zeros(image.shape[:2], np.uint8)
    image[window], parts[window] = shot.image, shot.parts
    ignored = boxes.clip(shot.ignored, *shot.size) + np.tile(offset, 2)
    return Shot(image, [figure.shifted(offset) for figure in shot.figures], parts, ignored)


def passed(shot: Shot, figure: Figure, other: Shot, rng: np.random.Generator) -> Shot:
    """The shot with the one person of `other`, cut out by their parts, half in front of the figure or behind it."""
    own, theirs = boxes.bounds(figure.points), boxes.bounds(other.figures[0].points)
    size, their_size = np.maximum(own[2:] - own[:2], 1), np.maximum(theirs[2:] - theirs[:2], 1)
    behind = rng.random() < 0.35 and (shot.parts == UNKNOWN).mean() < 0.7
    zoom = size[1] / their_size[1] * (rng.uniform(0.6, 1.05) if behind else rng.uniform(0.95, 1.7))
    aside = rng.choice([-1, 1]) * rng.uniform(0.2, 0.5) * (size[0] + zoom * their_size[0])
    top = np.array([(own[0] + own[2]) / 2 + aside, own[1] + size[1] * rng.normal(0, 0.08)])
    offset = top - zoom * np.array([(theirs[0] + theirs[2]) / 2, theirs[1]])
    matrix = np.c_[zoom * np.eye(2), offset]
    parts = cv2.warpAffine(other.parts, matrix, shot.size.tolist(), flags=cv2.INTER_NEAREST)
    shown = (parts > 0) & (shot.parts == 0 if behind else True)
    alpha = cv2.blur(shown.astype(np.float32), (2, 2))[..., None]
    image = shot.image + alpha * (cv2.warpAffine(other.image, matrix, shot.size.tolist()) - shot.image.astype(float))
    figures = []
    for person in shot.figures:
        x, y = np.nan_to_num(person.joints).round().astype(int).clip(0, shot.size - 1).T
        figures.append(replace(person, joints=np.where(shown[y, x, None], np.nan, person.joints)))
    ignored = np.vstack([shot.ignored, zoom * theirs + np.tile(offset, 2)])
    return Shot(image.astype(np.uint8), figures, np.where(shown, parts, shot.parts), ignored)


def random_frame(shot: Shot, figure: Figure, rng: np.random.Generator) -> Array:
    """A box that cuts a person as frames do: below the chest, at a side, above the neck, or down to one arm."""
    frame = np.array([0.0, 0.0, *shot.size])
    box = boxes.bounds(figure.points)
    size = box[2:] - box[:2]
    arm = _random_arm(shot, figure, rng)
    kind = rng.choice(["upper", "side", "headless", "arm"], p=[0.55, 0.15, 0.1, 0.2])
    if kind == "arm" and len(arm):
        reach = boxes.bounds(arm)
        span = (reach[2:] - reach[:2]).max()
        # The frame is tight on the body's side of the arm and open on the other.
        away = (reach[:2] + reach[2:]) - (box[:2] + box[2:])
        loose = np.concatenate([away < 0, away > 0]) * rng.uniform(0.3, 2.0)
        return reach + (loose + rng.uniform(0.05, 0.35, 4)) * span * (-1, -1, 1, 1)
    if kind == "side":
        frame[rng.choice([0, 2])] = box[0] + size[0] * rng.uniform(0.3, 0.7)
    elif kind == "headless":
        frame[1] = box[1] + size[1] * rng.uniform(0.1, 0.35)
    if kind == "upper" or rng.random() < 0.5:
        frame[3] = box[1] + size[1] * rng.uniform(0.42 if size[1] > 1.5 * size[0] else 0.65, 0.85)
    return frame


def _random_arm(shot: Shot, figure: Figure, rng: np.random.Generator) -> Array:
    arms = [np.array(ends) for name, *ends in limbs(figure.joints) if name == "lower_arm"]
    if not figure.known.any():
        _, labels, stats, centres = cv2.connectedComponentsWithStats(
            (shot.parts == PARTS.index("lower_arm")).view("u1")
        )
        box = boxes.bounds(figure.points)
        mine = np.flatnonzero(((centres > box[:2]) & (centres < box[2:])).all(1) & (stats[:, cv2.CC_STAT_AREA] > 200))
        arms = [np.argwhere(labels == label)[:, ::-1] for label in mine if label]
    arms = [arm for arm in arms if np.ptp(arm, axis=0).max() > 28]
    return arms[rng.integers(len(arms))] if arms else np.zeros((0, 2))


def torso_length(joints: Array) -> float:
    """From whichever bones are labelled; foreshortening only makes a bone shorter."""
    lengths = [np.linalg.norm(a - b) * (1.0 if name == "torso" else 1.3) for name, a, b in limbs(joints)]
    return float(np.percentile(lengths, 75)) if lengths else 0.0


def _fleshed(joints: Array, sticks: list[tuple[Array, Array]]) -> Array:
    spine = np.concatenate([np.linspace(a, b, 10) for a, b in sticks] + [joints[np.isfinite(joints[:, 0])]])
    around = _THICKNESS * torso_length(joints) * np.array([[1, 0], [0, 1], [-1, 0], [0, -1]])
    return (spine[:, None] + around).reshape(-1, 2)


def _filling(points: Array, box: Array) -> Array:
    """The points in a box, and the outermost of them carried on to its sides."""
    points = points.clip(box[:2], box[2:])
    ends = points[np.concatenate([points.argmin(0), points.argmax(0)])]
    reached = ends.copy()
    reached[np.arange(4), [0, 1, 0, 1]] = box
    return np.concatenate([points, np.linspace(ends, reached, 5).reshape(-1, 2)])


def _masked_figure(box: Array, parts: Array) -> Figure:
    points = box[:2] + _GRID * (box[2:] - box[:2])
    x, y = points.round().astype(int).clip(0, np.array(parts.shape[::-1]) - 1).T
    on_body = points[parts[y, x] > 0]
    nowhere = np.full((len(COCO_JOINTS), 2), np.nan)
    return Figure(nowhere, np.zeros(len(COCO_JOINTS), bool), _filling(on_body if len(on_body) else points, box))


def _boxed_figure(person: dict[str, Any], box: Array) -> Figure:
    """COCO labels every joint that can be placed, or, on small people, none."""
    joints = read_joints(person)
    labelled = bool(np.isfinite(joints).any())
    points = box[:2] + _GRID[np.linalg.norm(_GRID - 0.5, axis=1) < 0.5] * (box[2:] - box[:2])
    if len(sticks := limbs(joints)) > 2:
        points = _fleshed(joints, [(a, b) for _, a, b in sticks])
    return Figure(joints, np.full(len(COCO_JOINTS), labelled), _filling(points, box))


def _lone_figure(person: dict[str, Any]) -> Figure:
    """YouTube Pose and Leeds Sports Pose say nothing of the joints that they lack, and have no true boxes."""
    joints, extra = read_joints(person), person["extra_keypoints"]
    sticks = [(a, b) for _, a, b in limbs(joints)]
    if "head_centre" in extra:
        neck, head = joints[SHOULDERS].mean(0), np.array(extra["head_centre"][:2])
        down = np.array([0, 1.5 * np.linalg.norm(np.subtract(*joints[SHOULDERS]))])
        sticks += [(neck, head + 0.5 * (head - neck)), *((start, start + down) for start in joints[SHOULDERS])]
    else:
        sticks += [(np.array(point[:2]),) * 2 for point in extra.values() if point[-1]]
    return Figure(joints, np.isfinite(joints[:, 0]), _fleshed(joints, sticks))
