"""A drawn figure with exact arms, a reader that stands in for the network on it, and an arm model built from it."""

from dataclasses import dataclass, field

import cv2
import numpy as np
import pytest

from recap_offline.datasets.arms import ARM_JOINTS, ARM_PARTS, whole_arms
from recap_offline.shape_flow.appearance import Scale, build_appearance
from recap_offline.shape_flow.limbs import build_shape
from recap_ros.geometry import boxes
from recap_ros.geometry.resample import warp
from recap_ros.people.aam import OutlineModel
from recap_ros.people.initialiser import PART_CELLS, PARTS, Reading, crop_around, crop_from_map, inside
from recap_ros.people.limb import as_pixels, segment_distances
from recap_ros.people.result import COCO_JOINTS

WIDTH, HEIGHT = 400, 240
GRID = (np.arange(WIDTH) + 1j * np.arange(HEIGHT)[:, None]).astype(np.complex64)
TEXTURE = cv2.GaussianBlur(np.random.default_rng(0).normal(0, 120, (256, 256)), (0, 0), 2)


@dataclass
class Figure:
    """A person seen from the front. Angles are of the left arm's two bones in the image; the right one mirrors it."""

    neck: complex = 200 + 70j
    upper: float = 1.0
    lower: float = 0.4
    metre: float = 160.0
    radius: float = 0.05
    hidden: set = field(default_factory=set)

    def chain(self, side):
        steps = np.array([0.175, 0.29 * np.exp(1j * self.upper), *np.array([0.25, 0.08]) * np.exp(1j * self.lower)])
        return self.neck + self.metre * (steps if side == "left" else -steps.conj()).cumsum()

    def bones(self):
        for side in ("left", "right"):
            shoulder, elbow, wrist, palm = self.chain(side)
            for part, ends in zip(ARM_PARTS, ([shoulder, elbow], [elbow, 1.5 * palm - wrist / 2]), strict=True):
                if f"{side}_{part}" not in self.hidden:
                    distances = segment_distances(GRID.ravel(), np.array(ends)).reshape(GRID.shape)
                    if (mask := distances < self.radius * self.metre).any():
                        yield side, part, ends, mask

    def mask(self, side):
        return np.any([mask for own, _, _, mask in self.bones() if own == side], 0)

    def draw(self, image=None):
        """The image and its part labels. The texture moves with the bones."""
        image = np.full((HEIGHT, WIDTH, 3), (40, 60, 90), np.uint8) if image is None else image
        labels = np.zeros(GRID.shape, np.uint8)
        for _, part, (start, end), mask in self.bones():
            local = (GRID[mask] - start) * np.exp(-1j * np.angle(end - start)) + 50 + 50j
            shade = cv2.remap(TEXTURE, as_pixels(local[None]).astype(np.float32), None, cv2.INTER_LINEAR)
            image[mask], labels[mask] = (shade.T + np.array([190, 150, 120])).clip(0, 255), PARTS.index(part)
        return image, labels

    def reading(self, noise=0.0, seed=0):
        joints, scores = np.zeros((17, 2)), np.zeros(17)
        for side in ("left", "right"):
            for name, point in zip(ARM_JOINTS[:-1], as_pixels(self.chain(side)), strict=False):
                index = COCO_JOINTS.index(f"{side}_{name}")
                if inside(point, WIDTH, HEIGHT) and f"{side}_{name}" not in self.hidden:
                    joints[index], scores[index] = point, 0.8
        joints += np.random.default_rng(seed).normal(0, noise, joints.shape)
        labels = self.draw()[1]
        box = boxes.bounds(np.argwhere(labels)[:, ::-1]).astype(float)
        image_from_map = (crop_around(box) @ crop_from_map(PART_CELLS))[:2]
        maps = [warp(np.float32(labels == part), image_from_map, PART_CELLS, PART_CELLS) for part in range(len(PARTS))]
        return Reading(0.9, box, joints, scores, cv2.GaussianBlur(np.dstack(maps), (0, 0), 0.6), image_from_map)


@pytest.fixture(scope="session")
def figure():
    return Figure


@pytest.fixture(scope="session")
def drawn_model():
    random, samples = np.random.default_rng(0), []
    for seed in range(16):
        upper, bend = random.uniform(0.3, 1.3), random.uniform(-1.5, 0.8)
        person = Figure(upper=upper, lower=upper + bend, radius=random.uniform(0.04, 0.06))
        samples += whole_arms(*person.draw(), [person.reading(1.0, seed)])
    assert len(samples) == 32
    shape, poses, outlines = build_shape(samples, 29, 6)
    scales = (
        Scale(("limb",), 5, 1.2, 0.4),
        Scale(("limb", "contrast", "edges"), 5, 0.7, 0.3),
        Scale(("limb", "contrast"), 5, 0.4, 0.12),
    )
    appearance = [build_appearance(shape, [s.view for s in samples], poses, outlines, scale) for scale in scales]
    return OutlineModel(ARM_JOINTS, ARM_PARTS, shape, tuple(appearance))
