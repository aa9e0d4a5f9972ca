"""Finding the objects of one category, or people, in an encoded image."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from recap_ros.arrays import Array
from recap_ros.geometry import boxes
from recap_ros.inference.model_file import ModelFile
from recap_ros.inference.runtime import Runtime
from recap_ros.inference.tokens import CROP_CELLS, PATCH, TOKEN_WIDTH

if TYPE_CHECKING:
    from recap_ros.inference.network.deploy import Deployable

MAX_DETECTIONS = 16
_SAME_BOX = 0.45
_VOTING_BOX = 0.6


@dataclass(frozen=True, eq=False)
class Detection:
    """A box as left, top, right, bottom in pixels, and its score in [0, 1]."""

    box: Array
    score: float


class Finder:
    """Runs the `finder` tensors of a model file."""

    def __init__(self, model: ModelFile, runtime: Runtime) -> None:
        def build() -> Deployable:
            import torch

            from recap_ros.inference.network.deploy import Deployable
            from recap_ros.inference.network.finder import FinderNet
            from recap_ros.inference.network.weights import load_weights

            weights = model.group("finder")
            network = load_weights(FinderNet(len(weights["embed.bias"])), weights)
            example = (torch.zeros(1, CROP_CELLS, CROP_CELLS, TOKEN_WIDTH),)
            return Deployable(network, example, {0: (1, 2)}, exact=("/output/",))

        self._network = runtime.load(build, model.digest)

    def __call__(self, tokens: Array, threshold: float) -> list[Detection]:
        """What scores over `threshold`, best first, in the pixels of the image that was encoded."""
        logits, distances = self._network(tokens)
        return decode(1 / (1 + np.exp(-logits[0])), distances[0], threshold)


def decode(scores: Array, distances: Array, threshold: float) -> list[Detection]:
    """Merge the votes of tokens, scores (H, W) and distances (H, W, 4), into one detection per object."""
    rows, columns = np.nonzero(scores > threshold / 2)
    centres = np.stack([columns, rows, columns, rows], -1) + 0.5
    votes = (centres + distances[rows, columns] * (-1, -1, 1, 1)) * PATCH - 0.5
    weights = scores[rows, columns].astype(np.float64)
    found: list[Detection] = []
    while len(found) < MAX_DETECTIONS and weights.max(initial=0) > threshold:
        best = weights.argmax()
        overlap = boxes.iou(votes[best], votes)
        box = np.average(votes, 0, weights * (overlap > _VOTING_BOX))
        found.append(Detection(box, float(weights[best])))
        weights[overlap > _SAME_BOX] = 0
    return found
