"""Fitted poses as training samples, with the same fields as a render's."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from recap_offline.label_free.calibration import Calibration
from recap_offline.label_free.evidence import cell_rays
from recap_offline.label_free.misfit import cast
from recap_offline.label_free.template import BoxTemplate, Guesses, Placed
from recap_offline.training.cache import Sample
from recap_offline.training.renders import pose_fields
from recap_ros.arrays import Array
from recap_ros.geometry.kinematics import Articulation
from recap_ros.geometry.transforms import rigid
from recap_ros.objects.category import Category


@dataclass(frozen=True, eq=False)
class Lesson:
    """A view's fit: the calibrated `lens_from_base` and `posed` object, and the fitted `boxes` with their `labels`."""

    lens_from_base: Array
    posed: Articulation
    boxes: Placed
    labels: Array

    @classmethod
    def of(cls, template: BoxTemplate, guesses: Guesses, index: int, calibration: Calibration) -> Lesson:
        """The lesson of one of the guesses."""
        boxes = Placed(template, guesses[index : index + 1])
        return cls(*calibration.posed(template, guesses, index), boxes, calibration.labels)

    def maps(self, reach: float, turn: Array) -> tuple[Array, Array, Array]:
        """Each cell's part label and depth, and whether a box covers it, through a lens turned by `crop_from_lens`."""
        rays, boxes = cell_rays(reach), self.boxes
        parts, depths, _, normals = cast(
            turn @ boxes.rotations, boxes.centres @ turn.T, boxes.halves, rays.reshape(1, -1, 2)
        )
        cells = rays.shape[:2]
        return self.labels[parts].reshape(cells), depths.reshape(cells), np.abs(normals).sum(-1).reshape(cells) > 0

    def sample(self, category: Category, mask: Array, reach: float, turn: Array) -> Sample:
        """All fields but the pixels of a crop with this mask."""
        labels, depths, _ = self.maps(reach, turn)
        return {
            "labels": (labels * mask).astype(np.uint8),
            "depth": (depths / category.width_of(self.posed.layout)).astype(np.float32),
            "reach": np.array(reach, np.float32),
            **pose_fields(category, rigid(turn) @ self.lens_from_base, self.posed),
        }
