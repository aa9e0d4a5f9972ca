"""Finding an outline model's object with no box given: a linear reading of the encoder's tokens."""

from __future__ import annotations

from dataclasses import dataclass

import cv2
import numpy as np
from scipy.ndimage import distance_transform_edt

from recap_ros.arrays import Array, Image
from recap_ros.geometry import boxes
from recap_ros.geometry.resample import warp
from recap_ros.inference.encoder import Encoder
from recap_ros.inference.finder import MAX_DETECTIONS, Detection
from recap_ros.inference.tokens import CROP, PATCH
from recap_ros.outlines.features import affine
from recap_ros.outlines.points import as_pixels
from recap_ros.outlines.shape import similarity

FILL = 0.6
"""The share of a close look's side that the object takes."""

_INSIDE = 0.45
_CORE = 0.3
_CORE_SHARE = 0.6
_LEAST_TOKENS = 3
_COHERENT = 0.7


@dataclass(frozen=True, eq=False)
class Sighting:
    """The mean shape's point z lies near `factor * z + shift`.

    `score` is how surely the tokens there are the object's; unless `oriented`, the turn is a guess.
    """

    factor: complex
    shift: complex
    score: float
    oriented: bool


def moments(points: Array) -> Array:
    """The middle of points (N,), their root-mean-square distance from it, and the direction of their long axis."""
    centred = points - points.mean()
    return np.array([points.mean(), centred.std(), np.exp(0.5j * np.angle((centred**2).mean()))])


def token_centres(rows: int, columns: int) -> Array:
    """The (rows, columns) centres of the tokens in the image that was encoded."""
    return (np.arange(columns) + 1j * np.arange(rows)[:, None]) * PATCH + (PATCH - 1) * (0.5 + 0.5j)


@dataclass(frozen=True, eq=False)
class Locator:
    """Reads from each token whether it is inside the object, how deep inside, and its x and y in the shape's frame.

    Attributes:
        weights: (TOKEN_WIDTH + 1, 4), with the offsets last.
        outline: (L,) the mean shape.
        moments: (3,) those of its region.
    """

    weights: Array
    outline: Array
    moments: Array

    def find(self, tokens: Array) -> list[Detection]:
        """Where the object may be in a search's tokens, best first."""
        return [Detection(self.box(seen), seen.score) for seen in self.sightings(tokens)[:MAX_DETECTIONS]]

    def box(self, sighting: Sighting) -> Array:
        """The box of a sighting's mean shape."""
        return boxes.bounds(as_pixels(sighting.factor * self.outline + sighting.shift))

    def look(self, image: Image, box: Array, encoder: Encoder) -> Sighting | None:
        """Take a close look at a box: the sighting that overlaps it most, in the image's pixels."""
        zoom = max(float((box[2:] - box[:2]).max()), 1.0) / (FILL * CROP)
        origin = complex(*(box[:2] + box[2:]) / 2) - zoom * (CROP - 1) * (0.5 + 0.5j)
        found = [
            Sighting(zoom * seen.factor, zoom * seen.shift + origin, seen.score, seen.oriented)
            for seen in self.sightings(encoder(warp(image, affine(zoom + 0j, origin), CROP, CROP)))
        ]
        overlaps = [float(boxes.iou(self.box(seen), box)) for seen in found]
        return found[int(np.argmax(overlaps))] if any(overlaps) else None

    def sightings(self, tokens: Array) -> list[Sighting]:
        """One sighting for each core in tokens (1, H, W, TOKEN_WIDTH), best first. Objects that touch have one each."""
        inside, depth, x, y = np.moveaxis(tokens[0] @ self.weights[:-1] + self.weights[-1], 2, 0)
        deepest = cv2.dilate(depth.astype(np.float32), np.ones((9, 9), np.uint8))
        cores = (inside > _INSIDE) & (depth > np.maximum(_CORE, _CORE_SHARE * deepest))
        count, labels = cv2.connectedComponents(cores.astype(np.uint8))
        if count == 1:
            return []
        owners = labels[tuple(distance_transform_edt(~cores, return_distances=False, return_indices=True))]
        pieces = cv2.connectedComponents((inside > _INSIDE).astype(np.uint8))[1]
        centres, found = token_centres(*inside.shape), []
        for label in range(1, count):
            own = (owners == label) & (pieces == pieces[labels == label][0])
            if own.sum() >= _LEAST_TOKENS:
                found.append(self._sighting(centres[own], (x + 1j * y)[own], inside[own].clip(max=1)))
        return sorted(found, key=lambda seen: -seen.score)

    def _sighting(self, places: Array, coordinates: Array, weights: Array) -> Sighting:
        factor, shift = similarity(places, coordinates, weights)
        (middle, radius, axis), (own_middle, own_radius, own_axis) = moments(places), self.moments
        size, score = abs(radius / own_radius), float(weights.mean())
        misses = np.abs(factor * places + shift - coordinates) ** 2
        if misses.mean() < (1 - _COHERENT) * coordinates.var() and abs(factor) * size > _COHERENT:
            # A regression's answers lie too near their mean, so the coordinates alone would make the object too large.
            factor = (size * abs(factor)) ** 0.5 / factor
            return Sighting(factor, middle - factor * coordinates.mean(), score, oriented=True)
        # An object that looks the same when turned has no coordinates to read, so its extent must do.
        factor = size * axis / own_axis
        return Sighting(factor, middle - factor * own_middle, score, oriented=False)
