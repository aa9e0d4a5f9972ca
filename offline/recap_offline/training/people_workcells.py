"""Training samples of arms that reach into view with no body, and of robot arms, which are nobody's."""

from __future__ import annotations

from collections.abc import Sequence

import cv2
import numpy as np

from recap_offline.datasets.limbs import LimbSample
from recap_offline.synthetic.textures import PhotoPool, any_colour, any_texture
from recap_offline.synthetic.workcell import LOWER_ARM, ROBOT, UPPER_ARM, glove_colour, workcell
from recap_offline.training.cache import Sample
from recap_offline.training.people_samples import crop_sample, view_sample
from recap_offline.training.people_shots import Figure, Shot
from recap_ros.arrays import Array, Image
from recap_ros.outlines.points import as_pixels
from recap_ros.people.initialiser import PARTS, inside, moved
from recap_ros.people.result import COCO_JOINTS

_SIZE = (320, 240)
_LEAST_PIXELS = 150
_LARGE_ARM = 6.0
"""The least radius in pixels of an arm that is cut out of its photo."""
_CUT_OUT, _ROBOT = 0.5, 0.28
_LABELS = np.zeros(ROBOT + 1, np.uint8)
_LABELS[[UPPER_ARM, LOWER_ARM]] = PARTS.index("upper_arm"), PARTS.index("lower_arm")


class WorkcellSampler:
    """Stages rendered arms, robots, and real `arms` that are cut out of their photos, over `backdrops`."""

    def __init__(self, arms: Sequence[LimbSample], backdrops: PhotoPool) -> None:
        self._arms = [arm for arm in arms if arm.pose.size >= _LARGE_ARM]
        self._backdrops = backdrops

    def crop(self, rng: np.random.Generator) -> Sample:
        """A crop of the arm, or else of the robot."""
        shot, subject = self._shot(rng)
        return crop_sample(shot, subject, self._backdrops.patch(rng, *_SIZE), rng)

    def view(self, rng: np.random.Generator) -> Sample:
        """A view as the search takes it."""
        return view_sample(self._shot(rng)[0], rng)

    def _shot(self, rng: np.random.Generator) -> tuple[Shot, Figure]:
        kind = rng.random()
        while True:
            if kind < _CUT_OUT:
                image, labels, joints, right = self._cut_out(rng)
            else:
                arm = kind < 1 - _ROBOT
                cell = workcell(rng, self._backdrops, _SIZE, arm=arm, robot=not arm or rng.random() < 0.25)
                image, labels, joints, right = cell.rendering.image, cell.rendering.labels, cell.joints, True
            shown = labels == ROBOT if np.isnan(joints).all() else _LABELS[labels] > 0
            if shown.sum() >= _LEAST_PIXELS and not inside(joints[0], *labels.shape[::-1]):
                break
        places = np.full((len(COCO_JOINTS), 2), np.nan)
        places[COCO_JOINTS.index("left_shoulder") + right :: 2][:3] = joints
        figure = Figure(places, np.ones(len(places), bool), np.argwhere(shown)[::5, ::-1].astype(float))
        return Shot(image, [figure] * bool(_LABELS[labels].any()), _LABELS[labels], np.zeros((0, 4))), figure

    def _cut_out(self, rng: np.random.Generator) -> tuple[Image, Array, Array, bool]:
        """A frame, at about the arm's own resolution, whose edge cuts it between the shoulder and the wrist."""
        arm = self._arms[rng.integers(len(self._arms))]
        shoulder, elbow, wrist, palm = arm.pose.joints
        entry = complex(np.interp(rng.uniform(0.3, 1.55), range(3), (shoulder, elbow, wrist)))
        height = int(max(abs(palm - entry) * np.exp(rng.uniform(0.3, 1.5)), 64))
        size = np.array([height * 4 // 3, height])
        inward = 1j ** int(rng.integers(4))
        edge = -inward * (1 + 1j * rng.uniform(-0.7, 0.7))
        turn = np.exp(1j * (np.angle(inward * np.conj(palm - entry)) + rng.normal(0, 0.4)))
        shift = complex(*(size * (1 + np.array([edge.real, edge.imag])) / 2)) - turn * entry
        matrix = np.array([[turn.real, -turn.imag, shift.real], [turn.imag, turn.real, shift.imag]])
        joints = moved(as_pixels(arm.pose.joints), matrix)

        labels = cv2.warpAffine(arm.mask, matrix, size.tolist(), flags=cv2.INTER_NEAREST)
        pixels = cv2.warpAffine(arm.view.image, matrix, size.tolist()).astype(np.float32)
        beyond = (np.indices(labels.shape)[::-1].T - joints[2]).swapaxes(0, 1) @ (joints[3] - joints[2]) > 0
        if rng.random() < 0.35:
            _dye(pixels, beyond & (labels == LOWER_ARM), glove_colour(rng))
        if rng.random() < 0.25:
            _dye(pixels, (labels > 0) & ~(beyond & (labels == LOWER_ARM)), any_colour(rng))
        image = self._bench(rng, size)
        if rng.random() < 0.35:
            self._put_box(image, 2 * joints[3] - joints[2], arm.pose.size, rng)
        alpha = cv2.GaussianBlur(np.float32(labels > 0), (0, 0), 0.8)[..., None] ** 2
        return (image + alpha * (pixels - image)).clip(0, 255).astype(np.uint8), labels, joints[:3], arm.pose.mirrored

    def _bench(self, rng: np.random.Generator, size: Array) -> Image:
        if rng.random() < 0.7:
            return self._backdrops.patch(rng, *size.tolist())
        cell = workcell(rng, self._backdrops, (size[0], size[1]), arm=False, robot=rng.random() < 0.3, boxed=True)
        return cell.rendering.image

    def _put_box(self, image: Image, centre: Array, radius: float, rng: np.random.Generator) -> None:
        sides = (radius * rng.uniform(3, 9, 2)).tolist()
        corners = cv2.boxPoints((centre.tolist(), sides, rng.uniform(0, 90))).astype(np.int32)
        covered = cv2.fillConvexPoly(np.zeros(image.shape[:2], np.uint8), corners, (1,)) > 0
        image[covered] = cv2.resize(any_texture(rng, self._backdrops), image.shape[1::-1])[covered]


def _dye(pixels: Array, where: Array, colour: Array) -> None:
    """Give some pixels a colour, and keep their shading."""
    if where.any():
        levels = pixels[where].mean(1, keepdims=True) + 20
        pixels[where] = colour * levels / levels.mean()
