"""A labelled person's joints as the outline models see them. The labels say only where to look."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from recap_ros.arrays import Array, Image
from recap_ros.inference.encoder import Encoder
from recap_ros.inference.runtime import Runtime
from recap_ros.outlines.points import as_pixels
from recap_ros.people.anatomy import read_limbs
from recap_ros.people.body import measure
from recap_ros.people.fitter import ITERATIONS
from recap_ros.people.initialiser import Initialiser
from recap_ros.people.lifting import apparent_scale
from recap_ros.people.opinions import merged, studied
from recap_ros.people.result import COCO_JOINTS

ARM = 0.55
"""From shoulder to wrist, in metres."""


@dataclass(frozen=True, eq=False)
class Refit:
    """COCO `joints` (17, 2), their `scores` (17,), which are 0 off the limbs that fit, and an `arm`'s full pixels."""

    joints: Array
    scores: Array
    arm: float


class Refitter:
    """Fits the arms and legs of the person in a box."""

    def __init__(self, runtime: Runtime) -> None:
        self._initialiser = Initialiser(Encoder(runtime))
        self._limbs = {name: limb for name, limb in read_limbs().items() if limb.side}

    def __call__(self, image: Image, box: Array) -> Refit:
        """Time matters less here than on a robot, so the initialiser also looks in a mirror, and closer."""
        reading = merged(self._initialiser.read(image, box), self._initialiser.read(image, box, mirror=True))
        reading = studied(self._initialiser, image, reading, box)
        body = measure(self._limbs, image, reading, ITERATIONS, trim=False)
        fitted = np.isin(np.arange(len(COCO_JOINTS)), [self._limbs[name].rows for name in body.fits])
        metre = apparent_scale(reading.joints, reading.joint_scores, reading.box)
        return Refit(as_pixels(body.joints), body.scores * fitted, ARM * metre)
