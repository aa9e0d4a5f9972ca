"""Finding people, and reading one person's joints and body parts from a crop."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import cv2
import numpy as np

from recap_ros.arrays import Array, Image
from recap_ros.geometry import boxes
from recap_ros.geometry.resample import scaling, warp
from recap_ros.inference.encoder import Encoder
from recap_ros.inference.finder import Detection, Finder
from recap_ros.inference.model_file import read_model
from recap_ros.inference.tokens import CROP, CROP_CELLS, TOKEN_WIDTH
from recap_ros.people.result import COCO_JOINTS, MIRRORED

if TYPE_CHECKING:
    from recap_ros.inference.network.deploy import Deployable

PARTS = ("background", "head", "torso", "upper_arm", "lower_arm", "upper_leg", "lower_leg")
"""The classes of the part maps. `lower_arm` includes the hand, and `lower_leg` the foot."""

SEEN = 0.25
"""A joint that scores under this is not seen."""
PRESENT = 0.3
"""A reading that scores under this shows no person."""

JOINT_CELLS = 2 * CROP_CELLS
PART_CELLS = 4 * CROP_CELLS
DETAIL = 2 * PART_CELLS
"""The side of the small copy of the crop from which the head takes edges."""
SAME_PEAK = 3.0
"""Two peaks within this many cells are of one joint."""

_MARGIN = 1.2
_SMALLEST_SPAN = 16.0
_CANDIDATE = 0.3
_FAINT = 0.1
_SAME_PERSON = 0.25
_PLAIN, _PLAIN_JOINTS = 0.6, 6
_FLESH = 0.08
_PEAK_REACH = 2
_NEAR, _ELSEWHERE = 4.0, 0.1
"""Further than these cells from where a joint is expected, a peak counts this much."""
_FOREARMS = np.array([[COCO_JOINTS.index(f"{side}_{x}") for x in ("elbow", "wrist")] for side in ("left", "right")])


@dataclass(frozen=True, eq=False)
class Reading:
    """The person at a crop's centre, in image pixels.

    Attributes:
        score: That a person is there; see `PRESENT`.
        box: (4,) their visible extent, from which the next crop is made.
        joints: (17, 2) in COCO order.
        joint_scores: (17,) the probability that each joint is in view and about there; see `SEEN`.
        parts: (S, S, len(PARTS)) probabilities, without sides, of everyone in the crop.
        image_from_map: The 2x3 affine map from pixels of `parts` to image pixels.
        around: Everyone whom the finder sees in the crop.
    """

    score: float
    box: Array
    joints: Array
    joint_scores: Array
    parts: Array
    image_from_map: Array
    around: tuple[Detection, ...] = ()

    def shows(self, score: float) -> bool:
        """Whether it is of a person with at least this score, and has some joint of theirs."""
        return self.score >= score and bool((self.joint_scores >= SEEN).any())

    def exchanged(self) -> Reading:
        """The same with left and right exchanged."""
        return replace(self, joints=self.joints[MIRRORED], joint_scores=self.joint_scores[MIRRORED])


class Initialiser:
    """Runs a model of kind `initialiser` on the shared encoder."""

    def __init__(self, encoder: Encoder, model: str = "person") -> None:
        file = read_model(model, "initialiser")

        def build() -> Deployable:
            import torch

            from recap_ros.inference.network.deploy import Deployable
            from recap_ros.inference.network.weights import load_weights
            from recap_ros.people.network.body import BodyNet, Probabilities

            example = (
                torch.zeros(1, CROP_CELLS, CROP_CELLS, TOKEN_WIDTH),
                torch.zeros(1, DETAIL, DETAIL, 3, dtype=torch.uint8),
                torch.ones(1, 2),
            )
            network = Probabilities(load_weights(BodyNet(), file.group("body")))
            return Deployable(network, example, exact=("_output/", "/prompt/"))

        self._encoder = encoder
        self._finder = Finder(file, encoder.runtime)
        self._body = encoder.runtime.load(build, file.digest)

    def find(self, tokens: Array) -> list[Detection]:
        """Who may be in an encoded image, best first. `read` confirms them."""
        return self._finder(tokens, _CANDIDATE)

    def read(
        self, image: Image, box: Array, mirror: bool = False, cells: Array | None = None, expected: Array | None = None
    ) -> Reading:
        """Read the person in a (4,) box of an image. With `mirror` the network sees the crop in a mirror.

        With a mask of the crop's `cells`, it looks at those alone. Where it wavers between places for a joint, it
        favours the one near the (17, 2) `expected` pixels, which are NaN if unknown.
        """
        image_from_crop = crop_around(box)
        if mirror:
            image_from_crop = image_from_crop @ np.array([[-1, 0, CROP - 1], [0, 1, 0], [0, 0, 1]])
        pixels = warp(image, image_from_crop, CROP, CROP)
        tokens = self._encoder(pixels, cells)
        (heat,), (parts,) = self._body(tokens, detail_of(pixels)[None], box_shape(box)[None])

        height, width = image.shape[:2]
        found = [
            Detection(boxes.bounds(moved(item.box.reshape(2, 2), image_from_crop)), item.score)
            for item in self._finder(tokens, _FAINT)
        ]
        person = best_match(found, boxes.clip(box, width, height))
        if mirror:
            heat, parts, image_from_crop = heat[:, ::-1, MIRRORED], parts[:, ::-1], crop_around(box)
        image_from_heat = image_from_crop @ crop_from_map(JOINT_CELLS)
        if expected is not None:
            heat = favoured(heat, moved(expected, np.linalg.inv(image_from_heat)))
        places, scores = peaks(np.ascontiguousarray(heat))
        joints = moved(places, image_from_heat)
        scores *= inside(joints, width, height)
        witnesses = scores
        if is_lone_arm(scores):
            scores = _one_sided(places, scores)
            # With the elbow out of view, the map is the wrist's only second witness.
            x, y = (places[scores.argmax()] * PART_CELLS / JOINT_CELLS).astype(int)
            witnesses = np.append(scores, parts[y, x, PARTS.index("lower_arm")])
        # A coat on a chair can pass for a person's box, but seldom has joints.
        score, extent = person.score * float(np.sort(witnesses)[-2:].prod()), person.box
        # The finder often takes people who overlap for one, though the joints of each are plain.
        if score < PRESENT and np.sort(scores)[-_PLAIN_JOINTS] > _PLAIN:
            score, extent = PRESENT, boxes.bounds(joints[scores >= SEEN])
            extent += _FLESH * (extent[2:] - extent[:2]).max() * np.array([-1, -1, 1, 1])
        image_from_map = (image_from_crop @ crop_from_map(PART_CELLS))[:2]
        return Reading(score, boxes.clip(extent, width, height), joints, scores, parts, image_from_map, tuple(found))


def is_lone_arm(scores: Array) -> bool:
    """Whether joint scores (17,) show no more of a person than elbows and wrists."""
    return bool(np.delete(scores, _FOREARMS).max() < SEEN)


def _one_sided(cells: Array, scores: Array) -> Array:
    """The scores with those of an arm that the network divides between left and right given to the likelier side."""
    likelier, other = _FOREARMS[np.argsort(-scores[_FOREARMS].sum(1))]
    shared = scores[other] * (np.linalg.norm(cells[likelier] - cells[other], axis=1) < SAME_PEAK)
    scores = scores.copy()
    scores[likelier], scores[other] = (scores[likelier] + shared).clip(max=1), scores[other] - shared
    return scores


def crop_around(box: Array) -> Array:
    """The 3x3 map from the pixels of the square crop that shows a box to image pixels."""
    scale = max((box[2:] - box[:2]).max() * _MARGIN, _SMALLEST_SPAN) / CROP
    left, top = (box[:2] + box[2:]) / 2 - scale * (CROP - 1) / 2
    return np.array([[scale, 0, left], [0, scale, top], [0, 0, 1]])


def crop_from_map(cells: int) -> Array:
    """The 3x3 map from the pixels of a map with this side to the crop's."""
    return scaling(CROP / cells, CROP / cells)


def box_shape(box: Array) -> Array:
    """A box's (2,) width and height over the larger of them, which tells the head whom to read in a crowd."""
    size = np.maximum(box[2:] - box[:2], 1)
    return (size / size.max()).astype(np.float32)


def detail_of(pixels: Image) -> Array:
    """The crop at the size at which the head reads its pixels."""
    return cv2.resize(pixels, (DETAIL, DETAIL), interpolation=cv2.INTER_LINEAR)


def moved(points: Array, matrix: Array) -> Array:
    """Points (..., 2) under a 2x3 or 3x3 affine map."""
    return points @ matrix[:2, :2].T + matrix[:2, 2]


def inside(points: Array, width: int, height: int) -> Array:
    """Which of the points (..., 2) lie on an image. NaN does not."""
    return np.asarray(((points >= -0.5) & (points <= (width - 0.5, height - 0.5))).all(-1))


def best_match(found: list[Detection], box: Array) -> Detection:
    """The detection that is the person in a box; the box itself with score 0 if none is."""
    overlaps = [(float(boxes.iou(item.box, box)), item) for item in found]
    ranked = [(overlap**2 * item.score, item) for overlap, item in overlaps if overlap > _SAME_PERSON]
    return max(ranked, key=lambda pair: pair[0])[1] if ranked else Detection(box, 0.0)


def favoured(heat: Array, cells: Array) -> Array:
    """Probability maps (S, S, J) with their mass shifted from peaks elsewhere to those near (J, 2) cells."""
    across, down = np.abs(np.arange(len(heat))[:, None] - cells.T[:, None]) <= _NEAR
    weighted = heat * np.where(down[:, None] & across, np.float32(1), np.float32(_ELSEWHERE))
    return weighted * (heat.sum((0, 1)) / weighted.sum((0, 1)).clip(min=1e-30))


def peaks(heat: Array) -> tuple[Array, Array]:
    """For probability maps (S, S, J): the (J, 2) mean cell and the (J,) mass around each one's strongest peak."""
    side, _, count = heat.shape
    smooth = cv2.GaussianBlur(heat, (3, 3), 0, borderType=cv2.BORDER_CONSTANT)
    rows, columns = np.divmod(smooth.reshape(-1, count).argmax(0), side)
    steps = np.arange(-_PEAK_REACH, _PEAK_REACH + 1)
    cells = np.stack([columns, rows], -1)[:, None] + np.stack(np.meshgrid(steps, steps), -1).reshape(-1, 2)
    x, y = cells.clip(0, side - 1).transpose(2, 0, 1)
    weights = heat[y, x, np.arange(count)[:, None]] * inside(cells, side, side)
    mass = weights.sum(1, dtype=np.float64)
    return np.einsum("jn,jnc->jc", weights, cells) / np.maximum(mass, 1e-30)[:, None], mass.clip(0, 1)
