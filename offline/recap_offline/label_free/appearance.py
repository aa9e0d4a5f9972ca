"""What each place on a template looks like, learned from the guesses of all views.

An outline and a rough depth often allow several poses. The tokens tell them apart, since most views get it right.
"""

from __future__ import annotations

import numpy as np

from recap_offline.label_free.evidence import Evidence
from recap_offline.label_free.misfit import cast
from recap_offline.label_free.template import BoxTemplate, Guesses, Placed
from recap_ros.arrays import Array
from recap_ros.geometry.kinematics import SIZE

_RIDGE = 0.02
_NORMAL_WEIGHT, _PLACE_WEIGHT = 0.6, 1.4


def surface_hits(template: BoxTemplate, evidence: Evidence, guesses: Guesses) -> tuple[Array, Array, Array, Array]:
    """`cast` of the rays of each guess's surface points."""
    boxes = Placed(template, guesses)
    return cast(boxes.rotations, boxes.centres, boxes.halves, evidence.surfaces[guesses.views, :, :2].copy())


class Appearance:
    """A linear map from a point's features to the part, face and place on which the `trusted` guesses put it."""

    def __init__(self, template: BoxTemplate, evidence: Evidence, trusted: Guesses) -> None:
        self._template, self._evidence = template, evidence
        features = evidence.features[trusted.views].reshape(-1, evidence.features.shape[-1]).astype(float)
        codes = self._codes(trusted).reshape(len(features), -1)
        mean = features.mean(0)
        features -= mean
        scatter = features.T @ features
        scatter += _RIDGE * np.trace(scatter) / len(scatter) * np.eye(len(scatter))
        weights = np.linalg.solve(scatter, features.T @ codes)
        self._expected = evidence.features @ weights.astype(np.float32) + (codes.mean(0) - mean @ weights)
        self._variance = codes.var(0).sum()

    def costs(self, guesses: Guesses) -> Array:
        """The share (B,) of the codes' variance that the features leave unexplained under each guess."""
        return np.square(self._codes(guesses) - self._expected[guesses.views]).sum(2).mean(1) / self._variance

    def _codes(self, guesses: Guesses) -> Array:
        """(B, Q, 7 K): for the part under each surface point, a one, the face's normal and the box coordinates."""
        parts, _, places, normals = surface_hits(self._template, self._evidence, guesses)
        # A place counts by length, so that the two sides of a thin part are told apart by the normal alone.
        sizes = np.exp(guesses.forms[:, :, SIZE])
        shares = sizes / sizes.max(2, keepdims=True)
        places = places * np.take_along_axis(shares, parts[..., None], 1)
        codes = np.concatenate([np.ones_like(places[..., :1]), _NORMAL_WEIGHT * normals, _PLACE_WEIGHT * places], -1)
        return (np.eye(len(self._template.form))[parts][..., None] * codes[:, :, None]).reshape(*parts.shape, -1)
