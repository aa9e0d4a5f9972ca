"""Learning the score that tells a good fit from a lost one, on examples that the appearance has not seen."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.spatial import KDTree
from sklearn.linear_model import LogisticRegression

from recap_offline.outlines.examples import Example, jolted, spread
from recap_offline.training.photometric import degrade
from recap_ros.arrays import Array, Image
from recap_ros.errors import RecapError
from recap_ros.geometry.resample import warp
from recap_ros.inference.encoder import Encoder
from recap_ros.outlines.features import affine
from recap_ros.outlines.fitter import fit
from recap_ros.outlines.model import Aam
from recap_ros.outlines.points import as_pixels
from recap_ros.outlines.shape import Placement

NEAR = 0.05
"""How far off a start from the locator is, in sizes."""
_FAR = 0.3
_TRIALS = 100
_LARGEST = 160
"""The most pixels per size at which a trial is made."""
_REACH = 1.3
_GOOD = 0.06
_LOST = 1.7
"""A fit is lost at this many times the error up to which it is good."""
_OFF_OUTLINE = 0.03


def train_judge(aam: Aam, examples: Sequence[Example], encoder: Encoder | None) -> tuple[Array, Array]:
    """An `Aam.judge`, from fits that start near and far; and the errors, in sizes, of those that start near."""
    rng, examples = np.random.default_rng(0), spread(examples, _TRIALS)
    rows = []
    for example in examples:
        image, truth = _surroundings(example)
        wanted, rigid = aam.shape.points(truth), replace(truth, weights=0 * truth.weights)
        for error in (NEAR, _FAR) * (_TRIALS // len(examples)):
            # A set of clean photos would else teach that only a flawless match is a good fit.
            fitted = fit(aam, degrade(image, rng), jolted(rigid, error, rng), encoder)
            points = aam.shape.points(fitted.placement)
            gaps = np.abs(points - wanted).mean(), KDTree(as_pixels(wanted)).query(as_pixels(points))[0].mean()
            rows.append([*np.divide(gaps, abs(truth.factor)), *fitted.evidence])
    errors, distances, evidence = np.array(rows)[:, 0], np.array(rows)[:, 1], np.array(rows)[:, 2:]
    limit = max(_GOOD, float(np.median(errors[::2])))
    # A fit that has slid along a symmetric outline is far from its landmarks, yet not lost.
    good, lost = errors <= limit, (errors > _LOST * limit) & (distances > _OFF_OUTLINE)
    good, lost = good & evidence.any(1), lost & evidence.any(1)
    if not good.any() or not lost.any():
        raise RecapError("the model cannot tell good fits from lost ones; check that the curves lie on their images")
    middle, deviation = evidence[good | lost].mean(0), evidence[good | lost].std(0) + 1e-6
    model = LogisticRegression(class_weight="balanced").fit(
        ((evidence - middle) / deviation)[good | lost], good[good | lost]
    )
    weights = model.coef_[0] / deviation
    return np.append(weights, model.intercept_[0] - weights @ middle), errors[::2]


def _surroundings(example: Example) -> tuple[Image, Placement]:
    """The part of an example's image round its object, shrunk if that is large, and the placement in it."""
    image, own = example.read(), example.placement
    zoom, middle = max(abs(own.factor) / _LARGEST, 1), np.array([own.shift.real, own.shift.imag])
    low, high = (middle + _REACH * abs(own.factor) * np.array([[-1], [1]])).round().clip(0, image.shape[1::-1])
    width, height = np.maximum((high - low) / zoom, 8).astype(int).tolist()
    placement = Placement(own.factor / zoom, (own.shift - complex(*low)) / zoom, own.weights)
    return warp(image, affine(zoom + 0j, complex(*low)), width, height), placement
