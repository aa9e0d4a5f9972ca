"""Wrists, palms and elbow angles against rendered people's true ones."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from recap_offline.evaluation.crossings import tracked
from recap_offline.evaluation.table import Row
from recap_offline.synthetic.people_clips import Clip
from recap_offline.synthetic.sensor import CAMERA, FPS
from recap_ros.arrays import Array
from recap_ros.geometry.transforms import angle_between
from recap_ros.people.initialiser import inside
from recap_ros.people.lifter import Lifter
from recap_ros.people.result import KEYPOINTS, Person, Sighting
from recap_ros.people.skeleton import SIDES, articulate
from recap_ros.pipeline import Pipeline

DEPTH: dict[str, Callable[[int], bool]] = {
    "depth": lambda _: True,
    "depth lost after 1 s": lambda index: index < FPS,
    "no depth": lambda _: False,
}
"""By case, which frames have depth."""

_ARM = ("shoulder", "elbow", "wrist", "hand")
_INTERVAL = 1.645
_WRIST_TARGET, _ELBOW_TARGET = 0.05, 12.0


def sighting_of(person: Person) -> Sighting:
    """A person without their metres."""
    pixels, scores = np.zeros((len(KEYPOINTS), 2)), np.zeros(len(KEYPOINTS))
    for name, keypoint in person.keypoints.items():
        pixels[KEYPOINTS.index(name)], scores[KEYPOINTS.index(name)] = keypoint.pixel, keypoint.score
    outlines = {name: (outline.pixels, outline.score) for name, outline in person.outlines.items()}
    return Sighting(person.id, person.score, person.box, pixels, scores, outlines)


def track_clip(pipeline: Pipeline, clip: Clip) -> list[list[Sighting]]:
    """Each frame's sighting of the oldest track, if there is one."""
    return [[sighting_of(person) for person in people[:1]] for people in tracked(pipeline, clip.frames(), depth=False)]


def _with_true_pixels(sighting: Sighting, truth: Array) -> Sighting:
    return replace(sighting, pixels=np.where(np.isfinite(truth[:, :2]), CAMERA.project(truth), sighting.pixels))


def arm_errors(people: Sequence[Person], truth: Array) -> Iterator[tuple[str, float]]:
    """Named errors of each arm that is wholly in the image, given the true points (19, 3)."""
    skeleton = articulate(people[0]) if people else None
    for side in SIDES:
        shoulder, elbow, wrist, palm = arm = truth[[KEYPOINTS.index(f"{side}_{name}") for name in _ARM]]
        if not inside(CAMERA.project(arm), CAMERA.width, CAMERA.height).all():
            continue
        yield "found", skeleton is not None and f"{side[0]}_elbow" in skeleton.joints
        if skeleton is not None and (state := skeleton.joints.get(f"{side[0]}_elbow")):
            keypoint = people[0].keypoints[f"{side}_wrist"]
            yield "elbow", np.degrees(abs(state[0] - angle_between(elbow - shoulder, wrist - elbow)))
            yield "wrist", float(np.linalg.norm(keypoint.point - wrist))
            yield "frame", float(np.linalg.norm(skeleton.poses[f"{side[0]}_wrist"][:3, 3] - wrist))
            yield "covered", abs(keypoint.point[2] - wrist[2]) < _INTERVAL * keypoint.sigma
            if hand := people[0].keypoints.get(f"{side}_hand"):
                yield "palm", float(np.linalg.norm(hand.point - palm))


def score_lifting(clips: Sequence[Clip], tracks: Sequence[Sequence[list[Sighting]]]) -> list[Row]:
    """A row for each case of depth, with the tracker's pixels and the true ones. A dropout counts from its start."""
    cases = [(pixels, depth) for pixels in ("tracked", "true") for depth in DEPTH]
    lifters, errors = {case: Lifter() for case in cases}, {case: defaultdict[str, list[float]](list) for case in cases}
    for clip, track in zip(clips, tracks, strict=True):
        for index, (frame, found, (truth,)) in enumerate(zip(clip.frames(), track, clip.points, strict=True)):
            sightings = {"tracked": found, "true": [_with_true_pixels(sighting, truth) for sighting in found]}
            for (pixels, depth), lifter in lifters.items():
                if not index:
                    lifter.reset()
                people = lifter.update(frame if DEPTH[depth](index) else replace(frame, depth=None), sightings[pixels])
                if DEPTH[depth](index) == DEPTH[depth](len(track)):
                    for name, error in arm_errors(people, truth):
                        errors[pixels, depth][name].append(error)
    return [{"pixels": pixels, "input": depth, **_summary(errors[pixels, depth])} for pixels, depth in cases]


def _summary(errors: dict[str, list[float]]) -> Row:
    wrists, elbows = np.array(errors["wrist"]), np.array(errors["elbow"])
    return {
        "arms": len(errors["found"]),
        "found, %": 100 * float(np.mean(errors["found"])),
        "wrist, cm": f"{100 * np.median(wrists):.1f} / {100 * wrists.mean():.1f}",
        "within 5 cm, %": 100 * float(np.mean(wrists < _WRIST_TARGET)),
        "wrist frame, cm": 100 * float(np.median(errors["frame"])),
        "palm, cm": 100 * float(np.median(errors["palm"])),
        "elbow, °": f"{np.median(elbows):.1f} / {elbows.mean():.1f}",
        "within 12°, %": 100 * float(np.mean(elbows < _ELBOW_TARGET)),
        "in the 90 % interval, %": 100 * float(np.mean(errors["covered"])),
    }


def evaluate_arms(pipeline: Pipeline, clips: Sequence[Clip]) -> list[Row]:
    """Track each clip once, then lift it in every way. Errors are medians, or a median and a mean."""
    return score_lifting(clips, [track_clip(pipeline, clip) for clip in clips])
