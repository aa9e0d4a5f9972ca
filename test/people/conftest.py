"""A drawn figure with exact limbs, a reader that stands in for the network on it, and models built from it."""

import itertools
from dataclasses import dataclass, field

import cv2
import numpy as np
import pytest

from recap_offline.datasets.limbs import ARM, LEG, TORSO, whole_limbs
from recap_offline.shape_flow.appearance import Scale
from recap_offline.training.people_outlines import outline_model
from recap_ros.geometry import boxes
from recap_ros.geometry.resample import warp
from recap_ros.outlines.points import as_pixels
from recap_ros.people.anatomy import SIDES, Limb
from recap_ros.people.initialiser import PART_CELLS, PARTS, Reading, crop_around, crop_from_map, inside
from recap_ros.people.limb import segment_distances
from recap_ros.people.result import COCO_JOINTS

WIDTH, HEIGHT = 400, 240
GRID = (np.arange(WIDTH) + 1j * np.arange(HEIGHT)[:, None]).astype(np.complex64)
TEXTURE = cv2.GaussianBlur(np.random.default_rng(0).normal(0, 120, (256, 256)), (0, 0), 2)


@dataclass
class Figure:
    """A person seen from the front. Angles are of the left arm's two bones in the image; the right one mirrors it.

    Only a `whole` one has legs and a torso.
    """

    neck: complex = 200 + 70j
    upper: float = 1.0
    lower: float = 0.4
    metre: float = 160.0
    radius: float = 0.05
    hidden: set = field(default_factory=set)
    whole: bool = False
    colour: tuple = (190, 150, 120)

    def chain(self, side, kind=ARM):
        steps = np.array([0.175, 0.29 * np.exp(1j * self.upper), *np.array([0.25, 0.08]) * np.exp(1j * self.lower)])
        if kind is LEG:
            steps = np.array([0.1 + 0.5j, *np.array([0.42j, 0.41j, 0.08j]) * np.exp(-0.2j * self.upper)])
        return self.neck + self.metre * (steps if side == "left" else -steps.conj()).cumsum()

    def kinds(self):
        return {LEG: 1.5, ARM: 1} if self.whole else {ARM: 1}

    def bones(self):
        rods = [("", "torso", self.neck + self.metre * np.array([0.05j, 0.42j]), 3)] * self.whole
        for kind, width in self.kinds().items():
            for side in SIDES:
                root, middle, end, tip = self.chain(side, kind)
                pairs = zip(kind.parts, ([root, middle], [middle, 1.5 * tip - end / 2]), strict=True)
                rods += [(side, part, ends, width) for part, ends in pairs if f"{side}_{part}" not in self.hidden]
        for side, part, ends, width in rods:
            distances = segment_distances(GRID.ravel(), np.array(ends)).reshape(GRID.shape)
            if (mask := distances < width * self.radius * self.metre).any():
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
            image[mask], labels[mask] = (shade.T + np.array(self.colour)).clip(0, 255), PARTS.index(part)
        return image, labels

    def reading(self, noise=0.0, seed=0):
        joints, scores = np.zeros((17, 2)), np.zeros(17)
        for side, kind in itertools.product(SIDES, self.kinds()):
            for name, point in zip(kind.joints[:-1], as_pixels(self.chain(side, kind)), strict=False):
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


def drawn(kind, landmarks, count, **options):
    random, samples = np.random.default_rng(0), []
    for seed in range(count):
        upper, bend = random.uniform(0.3, 1.3), random.uniform(-1.5, 0.8)
        person = Figure(upper=upper, lower=upper + bend, radius=random.uniform(0.04, 0.06), **options)
        samples += whole_limbs(kind, *person.draw(), [person.reading(1.0, seed)])
    assert len(samples) == count * len(kind.sides)
    scales = (Scale(("limb",), 5, 1.2, 0.4), Scale(("limb", "contrast", "edges"), 5, 0.7, 0.3))
    return outline_model(kind, samples, landmarks, scales)


@pytest.fixture(scope="session")
def drawn_model():
    return drawn(ARM, 29, 16)


@pytest.fixture(scope="session")
def drawn_arms(drawn_model):
    return {f"{side}_arm": Limb(drawn_model, side) for side in SIDES}


@pytest.fixture(scope="session")
def drawn_limbs(drawn_arms):
    whole = {"whole": True, "neck": 200 + 50j, "metre": 115}
    leg, torso = drawn(LEG, 29, 6, **whole), drawn(TORSO, 24, 8, **whole)
    return drawn_arms | {f"{side}_leg": Limb(leg, side) for side in SIDES} | {"torso": Limb(torso)}
