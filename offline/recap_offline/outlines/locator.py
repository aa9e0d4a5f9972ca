"""Training a locator: ridge regression from the encoder's tokens, on the examples pasted over backdrops."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np
import shapely

from recap_offline.outlines.examples import Example, spread
from recap_offline.outlines.landmarks import lattice, region
from recap_offline.training.photometric import degrade
from recap_ros.arrays import Array, Image
from recap_ros.geometry.resample import warp
from recap_ros.inference.encoder import Encoder
from recap_ros.inference.tokens import CROP, CROP_CELLS, PATCH, TOKEN_WIDTH
from recap_ros.io.images import read_image
from recap_ros.outlines.features import affine
from recap_ros.outlines.locator import Locator, moments, token_centres
from recap_ros.outlines.points import as_pixels
from recap_ros.outlines.result import Span
from recap_ros.outlines.shape import ShapeModel

VIEWS = 300

_MARGIN = 0.05
_LEAST_AREA = 0.35
"""A thinner object, such as a cable, is read with as much of its surroundings as makes it this large."""
_FILLS = np.log([0.17, 0.9])
"""The least and most of a view's side that the object takes."""
_TURN = 0.25
_EMPTY = 5
"""One view in this many is a backdrop alone."""
_CUT_OUT = 0.3
"""In this share of the views only the object is pasted, so that its usual surroundings do not count as a sign."""
_RIDGE = 0.05


def train_locator(
    shape: ShapeModel, curves: Sequence[Span], examples: Sequence[Example], backdrops: Sequence[Path], encoder: Encoder
) -> Locator:
    """A locator for the examples' object. `backdrops` are pictures without the object."""
    rng, examples = np.random.default_rng(0), spread(examples, VIEWS)
    normal = np.zeros((2, TOKEN_WIDTH + 1, TOKEN_WIDTH + 3))
    for number in range(VIEWS):
        image = _backdrop(read_image(backdrops[int(rng.integers(len(backdrops)))]), rng)
        targets: Array = np.zeros((CROP_CELLS, CROP_CELLS, 4), np.float32)
        if (number + 1) % _EMPTY:
            image, targets = _pasted(shape, curves, examples[(number - number // _EMPTY) % len(examples)], image, rng)
        tokens = encoder(degrade(image, rng)).reshape(-1, TOKEN_WIDTH)
        rows, targets = np.pad(tokens, ((0, 0), (0, 1)), constant_values=1), targets.reshape(-1, 4)
        inside = targets[:, 0] > 0.5
        normal[0] += rows.T @ np.hstack([rows, targets[:, :2]])
        normal[1] += rows[inside].T @ np.hstack([rows, targets[:, 2:]])[inside]
    area = region(shape.mean, curves, _margin(shape, curves))
    weights = np.hstack([_ridge(sums[:, :-2], sums[:, -2:]) for sums in normal]).astype(np.float32)
    return Locator(weights, shape.mean, moments(lattice(area, _MARGIN / 2)))


def _margin(shape: ShapeModel, curves: Sequence[Span]) -> float:
    return _MARGIN + max(_LEAST_AREA - float(region(shape.mean, curves, _MARGIN).area), 0) / 2


def _ridge(squares: Array, products: Array) -> Array:
    """Regression weights from the normal equations, whose last row is the constant's and is not shrunk."""
    count = squares[-1, -1]
    variances = np.diag(squares) - squares[-1] ** 2 / count
    return np.linalg.solve(squares + np.diag(np.append(np.full(TOKEN_WIDTH, _RIDGE * variances.mean()), 0)), products)


def _backdrop(picture: Image, rng: np.random.Generator) -> Image:
    sides = np.array(picture.shape[1::-1])
    span = sides.min() * rng.uniform(0.4, 1)
    return warp(picture, affine(span / CROP + 0j, complex(*rng.uniform(0, sides - span))), CROP, CROP)


def _pasted(
    shape: ShapeModel, curves: Sequence[Span], example: Example, backdrop: Image, rng: np.random.Generator
) -> tuple[Image, Array]:
    """A view of an example over a backdrop, and what the locator is to read from its tokens (rows, columns, 4)."""
    photo, fill = example.read(), np.exp(rng.uniform(*_FILLS))
    factor = abs(example.placement.factor) / (fill * CROP) * np.exp(1j * rng.normal(0, _TURN))
    shift = example.placement.shift - factor * CROP * complex(*(0.5 + rng.uniform(-0.5, 0.5, 2) * (1 - 0.8 * fill)))
    height, width = photo.shape[:2]
    frame = _mask(
        shapely.polygons(as_pixels((np.array([0, width, width + 1j * height, 1j * height]) - shift) / factor))
    )
    targets, objects = np.zeros((CROP_CELLS, CROP_CELLS, 4), np.float32), np.zeros_like(frame)
    margin = _margin(shape, curves)
    for placement in example.everyone or [example.placement]:
        area = region((shape.points(placement) - shift) / factor, curves, margin * abs(placement.factor / factor))
        mask = _mask(area)
        depths = cv2.distanceTransform(cv2.copyMakeBorder(mask, 1, 1, 1, 1, cv2.BORDER_CONSTANT), cv2.DIST_L2, 3)
        planes = np.dstack([mask, depths[1:-1, 1:-1] / max(depths.max(), 1)]) * frame[..., None]
        cells = planes.reshape(CROP_CELLS, PATCH, CROP_CELLS, PATCH, 2).mean((1, 3))
        coordinates = (factor * token_centres(CROP_CELLS, CROP_CELLS) + shift - placement.shift) / placement.factor
        own = cells[..., 0] > targets[..., 0]
        targets[own], objects = np.dstack([cells, as_pixels(coordinates)])[own], objects | mask
    shown = cv2.erode(frame, np.ones((3, 3))) & (objects if rng.random() < _CUT_OUT else frame)
    opacity = cv2.blur(shown.astype(np.float32), (3, 3))
    return cv2.blendLinear(warp(photo, affine(factor, shift), CROP, CROP), backdrop, opacity, 1 - opacity), targets


def _mask(area: shapely.Geometry) -> Array:
    """The (CROP, CROP) pixels of a view that a region covers."""
    rings = [shapely.get_coordinates(part.exterior).round().astype(np.int32) for part in shapely.get_parts(area)]
    return np.asarray(cv2.fillPoly(np.zeros((CROP, CROP), np.uint8), rings, 1))
