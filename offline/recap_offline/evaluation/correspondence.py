"""Shape flow's correspondences against known ones, in per cent of a shape's size: its largest distance across."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import islice
from pathlib import Path

import cv2
import numpy as np
import torch
from torch import Tensor

from recap_offline.curves.masks import outlines
from recap_offline.curves.pts import FACE
from recap_offline.curves.read import read_samples
from recap_offline.datasets.coco import read_split
from recap_offline.datasets.people import read_parts
from recap_offline.datasets.splits import Split, split_of
from recap_offline.evaluation.table import Row
from recap_offline.shape_flow.correspond import Correspondences, correspond
from recap_offline.shape_flow.fields import cell_areas
from recap_offline.shape_flow.shapes import Curve, Shape, sample, squared
from recap_offline.shape_flow.svs import GAMMA
from recap_offline.synthetic.warped_outlines import drawn, ends_of, random_warp, size_of
from recap_ros.arrays import Array
from recap_ros.people.initialiser import PARTS

OUTLINES = 4
"""Of each kind."""
WARPS = 24

_KINDS = (("upper_arm", "lower_arm"), ("upper_leg", "lower_leg"), ("torso",))
_LEAST_PIXELS = 1500
_LEAST_SHARE = 0.2
_DRAWN_POINTS = (60, 160)
_LANDMARKS = (25, 45)
_FINER = 8
_GROUP = 24
"""Without a basis, the shapes' flows do not depend on each other, so they are found a few at a time."""

_NICP, _FLOW = "NICP alone", "shape flow"


@dataclass
class Scores:
    """Each method's error on each shape, and its number of folded cells."""

    errors: dict[str, list[float]] = field(default_factory=lambda: defaultdict(list))
    folded: dict[str, int] = field(default_factory=lambda: defaultdict(int))

    def rows(self, case: str) -> list[Row]:
        """A row for each method."""
        return [
            {
                "shapes": f"{len(errors)} {case}",
                "method": method,
                "mean %": float(np.mean(errors)),
                "median %": float(np.median(errors)),
                "worst %": max(errors),
                "folded cells": self.folded.get(method, ""),
            }
            for method, errors in self.errors.items()
        ]


def blurred_curve(points: Tensor, _: Tensor) -> tuple[Tensor, Tensor]:
    """In place of the SVM, the same kernel on every point (B, M), scaled to about 1 on the curve."""
    density = (-GAMMA * squared(points[:, None] - points[..., None])).clamp(min=-20).exp().sum(-1)
    return torch.view_as_real(points), 1 / density


def real_outlines(data: Path, split: Split) -> list[Array]:
    """The first large arms, legs and torsos of PASCAL-Person-Part that the frame does not cut."""
    photos = read_split(data / "people" / "pascal_person_part", split)

    def pieces(parts: Sequence[str]) -> Iterator[Array]:
        numbers = [PARTS.index(part) for part in parts]
        for labels in map(read_parts, photos):
            count, owners = cv2.connectedComponents(np.isin(labels, numbers).astype(np.uint8))
            for mask in (owners == index for index in range(1, count)):
                whole = all((labels[mask] == number).mean() > _LEAST_SHARE for number in numbers)
                if whole and mask[1:-1, 1:-1].sum() == mask.sum() > _LEAST_PIXELS:
                    yield outlines(mask)[0]
                    break

    return [outline for parts in _KINDS for outline in islice(pieces(parts), OUTLINES)]


def score_warps(originals: Sequence[Array], form: str, device: str, ablations: bool = False) -> Scores:
    """Each outline is the reference for its own warped copies.

    Their `form` is `drawn` anew with a slightly unsteady hand, `exact`, or a few `landmarks` with both ends labelled.
    """
    scores = Scores()
    for seed, outline in enumerate(originals):
        rng = np.random.default_rng(seed)
        warps = [random_warp(outline, rng) for _ in range(WARPS)]
        reference = Shape([Curve(outline, closed=True)], ends_of(outline)[: 2 * (form == "landmarks")])
        dense = _points(reference, 4 * _DRAWN_POINTS[1])
        shapes = [Shape(_curves(warp(dense), form, rng), warp(reference.anchors)) for warp in warps]
        result = correspond(shapes, reference, device=device)
        truth = np.array([warp(_points(reference, result.curves.shape[1])) for warp in warps])
        _score(scores, partial(_warp_errors, truth), result, shapes, reference if ablations else None, device)
    return scores


def score_faces(data: Path, split: Split, device: str) -> Scores:
    """LFPW's faces as curves. Each hidden landmark is marked once on the reference, where it suits a method best."""
    found = read_samples([data / "people" / "lfpw_faces"])
    faces = [face for face in found.samples if split_of(face.image.stem) == split]
    shapes = [face.shape for face in faces]
    channels: dict[int, int] = {}
    for label, _, rows in FACE:
        channels |= dict.fromkeys(np.r_[rows].tolist(), found.channels.index(label))
    result = correspond(shapes, device=device)
    closed = {curve.channel: curve.closed for curve in shapes[0].curves}
    reference = Shape([Curve(points, closed[index], index) for index, points in enumerate(result.curves)])
    # Every method then starts from the same reference.
    result, scores = correspond(shapes, reference, device=device), Scores()
    errors = partial(_landmark_errors, np.array([face.landmarks for face in faces]), channels)
    _score(scores, errors, result, shapes, reference, device)
    return scores


def _score(
    scores: Scores,
    errors: Callable[[Array], Array],
    result: Correspondences,
    shapes: Sequence[Shape],
    reference: Shape | None,
    device: str,
) -> None:
    """Add a result's `errors`, and given its reference those of the runs that lack a part of the method."""
    runs = {_FLOW: [result]}
    if reference:
        runs[f"{_FLOW}, blurred curve for SVM"] = [correspond(shapes, reference, device=device, kernels=blurred_curve)]
        groups = np.array_split(np.arange(len(shapes)), -(-len(shapes) // _GROUP))
        runs[f"{_FLOW}, no basis"] = [
            correspond([shapes[index] for index in group.tolist()], reference, rank=2 * len(group), device=device)
            for group in groups
        ]
    scores.errors[_NICP].extend(errors(result.matches))
    for method, parts in runs.items():
        carried = [part.carry(part.curves.reshape(-1, 2)).reshape(part.matches.shape) for part in parts]
        scores.errors[method].extend(errors(np.concatenate(carried)))
        scores.folded[method] += sum(int((cell_areas(part.flows) <= 0).sum()) for part in parts)


def _points(shape: Shape, count: int) -> Array:
    return torch.view_as_real(sample([shape], count).points[0, 0]).double().numpy()


def _curves(outline: Array, form: str, rng: np.random.Generator) -> list[Curve]:
    if form == "landmarks":
        return [Curve(point[None]) for point in drawn(outline, int(rng.integers(*_LANDMARKS)), rng)]
    return [Curve(outline if form == "exact" else drawn(outline, int(rng.integers(*_DRAWN_POINTS)), rng), closed=True)]


def _warp_errors(truth: Array, curves: Array) -> Array:
    return 100 * np.linalg.norm(curves[:, 0] - truth, axis=-1).mean(1) / [size_of(points) for points in truth]


def _landmark_errors(truth: Array, channels: dict[int, int], curves: Array) -> Array:
    """The errors (N,) of carried curves (N, C, M, 2) at the landmarks `truth` (N, L, 2)."""
    count, sizes = curves.shape[2], np.array([size_of(points) for points in truth])
    stations = np.linspace(0, count - 1, _FINER * count)
    fine = np.maximum(1 - np.abs(stations[:, None] - np.arange(count)), 0) @ curves
    errors = []
    for landmark, channel in channels.items():
        gaps = np.linalg.norm(fine[:, channel] - truth[:, landmark, None], axis=-1) / sizes[:, None]
        errors.append(gaps[:, gaps.mean(0).argmin()])
    return 100 * np.mean(errors, 0)
