"""Samples whose curves shape flow has put in correspondence, with their shape model."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from recap_offline.curves.read import Sample, Samples
from recap_offline.outlines.appearance import Level
from recap_offline.outlines.examples import Example
from recap_offline.outlines.landmarks import choose_landmarks, lattice, region
from recap_offline.outlines.shapes import build_shape, follower
from recap_offline.shape_flow.correspond import Correspondences, correspond
from recap_ros.arrays import Array
from recap_ros.io.images import read_image
from recap_ros.outlines.points import as_complex, as_pixels
from recap_ros.outlines.result import Span
from recap_ros.outlines.shape import ShapeModel

SHAPE_MODES = 20

_DENSE_MARGIN = 0.04
"""A dense model reaches this many sizes past the object, so that it sees the object's edge."""
_CHUNK = 512


@dataclass(frozen=True, eq=False)
class Registered:
    """The `marks` (L,) in the flow's reference frame, their `outlines` (N, L) in the samples, and their `shape`."""

    samples: Sequence[Sample]
    flow: Correspondences
    marks: Array
    curves: tuple[Span, ...]
    outlines: Array
    shape: ShapeModel
    examples: list[Example]

    @classmethod
    def of(cls, found: Samples, flow: Correspondences, count: int | None = None) -> Registered:
        """With about `count` landmarks on the curves, and one more for each of the reference's anchors."""
        samples = found.samples
        marks, curves = choose_landmarks(flow.curves, found.channels, [sample.shape for sample in samples], count)
        for name, anchor in zip(found.anchors, as_complex(flow.anchors), strict=True):
            if np.isfinite(anchor):
                marks, curves = np.append(marks, anchor), (*curves, Span(name, len(marks), len(marks) + 1, False))
        outlines = as_complex(flow.carry(as_pixels(marks)))
        shape, placements = build_shape(outlines, SHAPE_MODES)
        pairs, by_image = list(zip(samples, placements, strict=True)), defaultdict(list)
        for sample, placement in pairs:
            by_image[sample.image].append(placement)
        examples = [Example(partial(read_image, x.image), own, by_image[x.image]) for x, own in pairs]
        return cls(samples, flow, marks, curves, outlines, shape, examples)

    @property
    def size(self) -> float:
        """The reference's size in its frame's pixels."""
        return abs(self.shape.rigid(self.marks).factor)

    def model_of(self, points: Array) -> ShapeModel:
        """The model of any points (P,) of the reference frame."""
        placements = [example.placement for example in self.examples]
        chunks = np.array_split(points, -(-len(points) // _CHUNK))
        parts = [follower(placements, as_complex(self.flow.carry(as_pixels(chunk)))) for chunk in chunks]
        return ShapeModel(np.concatenate([x.mean for x in parts]), np.concatenate([x.modes for x in parts], 1))

    def points_for(self, level: Level) -> ShapeModel:
        """Where a level samples: at the landmarks, or if it is dense at every pixel of the object."""
        if level.side > 1:
            return self.shape
        area = region(self.marks, self.curves, _DENSE_MARGIN * self.size)
        return self.model_of(lattice(area, self.size * level.stride / level.resolution))


def register(found: Samples, landmarks: int | None = None, device: str = "cpu") -> Registered:
    """Run shape flow, and model its result. The samples' order does not matter."""
    samples = sorted(found.samples, key=lambda x: (x.image, *np.vstack([y.points for y in x.shape.curves]).min(0)))
    flow = correspond([sample.shape for sample in samples], device=device)
    return Registered.of(replace(found, samples=samples), flow, landmarks)
