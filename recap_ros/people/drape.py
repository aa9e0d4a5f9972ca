"""Outlines in metres. The depth at a limb's edge is unreliable, so landmarks take theirs from the joints."""

from __future__ import annotations

import itertools
from functools import lru_cache

import numpy as np
from scipy.linalg import block_diag

from recap_ros.arrays import Array
from recap_ros.people.result import KEYPOINTS, Outline, Sighting


def chain(side: str, *joints: str) -> list[tuple[int, int]]:
    """The bones between these joints of one side, as pairs of places among the `KEYPOINTS`."""
    return list(itertools.pairwise(KEYPOINTS.index(f"{side}_{joint}") for joint in joints))


_FLANKS = chain("left", "shoulder", "hip") + chain("right", "shoulder", "hip")
TRUNK_BONES = [*zip(*_FLANKS, strict=True), *_FLANKS]
"""Across the shoulders and the hips, then down each side."""

_OUTLINE_BONES = {
    **{f"{side}_arm": chain(side, "shoulder", "elbow", "wrist", "hand") for side in ("left", "right")},
    **{f"{side}_leg": chain(side, "hip", "knee", "ankle") for side in ("left", "right")},
    "torso": TRUNK_BONES,
}
_OVERLAP = 0.18


@lru_cache(maxsize=64)
def _bones_of(outlines: tuple[tuple[str, int], ...], seen: bytes) -> tuple[Array, Array, Array]:
    """The two ends (B,) of the bones of outlines with these names and sizes, and each landmark's ties (N, B) to them.

    A bone with one end seen shrinks to that end.
    """
    shown, ends, ties = np.frombuffer(seen, bool), [], []
    for name, count in outlines:
        pairs = np.array(_OUTLINE_BONES[name])
        pairs = np.where(shown[pairs], pairs, pairs[:, ::-1])[shown[pairs].any(1)]
        # A limb's landmarks run out along it and back, which tells its bones apart where they overlap in the image.
        outwards, middles = 1 - np.abs(np.linspace(-1, 1, count)), (np.arange(len(pairs)) + 0.8) / (len(pairs) + 0.2)
        ends.append(pairs)
        ties.append(np.exp(-(((outwards[:, None] - middles) * (name != "torso") / _OVERLAP) ** 2)))
    first, second = np.concatenate(ends).T
    return first, second, block_diag(*ties)


def drape(sighting: Sighting, pixels: Array, plane: Array, depths: Array, distance: float) -> dict[str, Outline]:
    """The outlines, with each landmark at the depth of the bones beside it: a silhouette is as far as its axis.

    `pixels` and `plane`, their points at depth 1, are those of the keypoints and then of every landmark.
    """
    if not sighting.outlines:
        return {}
    counts = tuple((name, len(landmarks)) for name, (landmarks, _) in sighting.outlines.items())
    first, second, own = _bones_of(counts, (sighting.scores > 0).tobytes())
    places = pixels.view(complex)[:, 0]
    starts = places[first]
    steps, offsets = places[second] - starts + 1e-6, places[len(KEYPOINTS) :, None] - starts
    along = np.minimum(np.maximum((offsets / steps).real, 0), 1)
    weights = own / np.square(np.square(np.abs(offsets - along * steps)) + 1)
    nearness = 1 / depths
    total = (weights * (nearness[first] + along * (nearness[second] - nearness[first]))).sum(1)
    points = plane[len(KEYPOINTS) :] * ((weights.sum(1) + 1e-30) / (total + 1e-30 / distance))[:, None]
    outlines, start = {}, 0
    for name, (landmarks, score) in sighting.outlines.items():
        outlines[name] = Outline(landmarks, points[start : start + len(landmarks)], score)
        start += len(landmarks)
    return outlines
