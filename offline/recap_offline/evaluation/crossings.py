"""Tracks through rendered people who cross, and through a still scene with sensor noise."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from recap_offline.evaluation.table import Row
from recap_offline.synthetic.people_clips import Clip
from recap_offline.synthetic.sensor import CAMERA, FPS
from recap_ros.arrays import Array
from recap_ros.frame import Frame
from recap_ros.people.result import KEYPOINTS, Person
from recap_ros.people.selection import Selector
from recap_ros.people.skeleton import joint_states
from recap_ros.pipeline import Pipeline

_PAIRS = np.array(
    [
        [KEYPOINTS.index(f"{side}_{name}") for name in ("eye", "shoulder", "elbow", "wrist", "hip", "knee", "ankle")]
        for side in ("left", "right")
    ]
)
_ARM = slice(1, 4)
_SAME_PERSON = 0.2
"""A track is of a person if its joints are this many metres from theirs, across the view and at the median."""
_CLEARLY = 0.1
_SETTLING, _STILL = FPS, 3 * FPS


def tracked(pipeline: Pipeline, frames: Iterable[Frame], depth: bool) -> Iterator[tuple[Person, ...]]:
    """The people of each frame of a sequence."""
    pipeline.reset()
    return (pipeline.process(frame if depth else replace(frame, depth=None)).people for frame in frames)


def _misses(joints: Mapping[str, Array], truth: Array) -> Array:
    """(people, 2 readings, 2 sides, 7): the metres across the view from each true joint, as named and mirrored."""
    pixels = np.array([joints.get(name, (np.nan,) * 2) for name in KEYPOINTS])
    points = truth[:, [_PAIRS, _PAIRS[::-1]]]
    return np.linalg.norm(pixels[_PAIRS] - CAMERA.project(points), axis=-1) * points[..., 2] / CAMERA.fx


def identify(joints: Mapping[str, Array], truth: Array, last: int | None = None) -> tuple[int | None, bool]:
    """Which of the true people (people, 19, 3) a track's pixels are on, if any, and whether its arms are swapped.

    As in CLEAR MOT, it stays on the `last` one while it is near enough, since two people can be in one line of sight.
    """
    misses = _misses(joints, truth)
    seen = np.isfinite(misses[0, 0])
    if not seen.any():
        return None, False
    distances = np.median(misses.min(1)[:, seen], 1)
    nearest = last if last is not None and distances[last] < _SAME_PERSON else int(distances.argmin())
    if distances[nearest] > _SAME_PERSON:
        return None, False
    named, mirrored = np.nansum(misses[nearest, ..., _ARM], (1, 2))
    return nearest, bool(named > 2 * mirrored + _CLEARLY * seen[:, _ARM].sum())


def score_crossing(frames: Iterable[Sequence[Person]], points: Array) -> Row:
    """Count the faults in one clip, whose true `points` are (frames, 2, 19, 3). The first person is to be selected."""
    selector, joints, selected = Selector(), [], []
    for index, people in enumerate(frames):
        joints.append({x.id: {name: keypoint.pixel for name, keypoint in x.keypoints.items()} for x in people})
        person = selector.update(people, index / FPS)
        selected.append(person.id if person else None)
    return crossing_faults(joints, selected, points)


def crossing_faults(
    frames: Sequence[Mapping[str, Mapping[str, Array]]], selected: Sequence[str | None], points: Array
) -> Row:
    """From each frame's pixels by id and keypoint, and its selected id."""
    ids, was_swapped = dict[int, str](), dict[int, bool]()
    switches, strays, swaps = 0, 0, [0, 0]
    found, selections = np.zeros((len(frames), 2), bool), []
    for index, (tracks, truth, chosen) in enumerate(zip(frames, points, selected, strict=True)):
        actors = {name: actor for actor, name in ids.items()}
        readings = {name: identify(joints, truth, actors.get(name)) for name, joints in tracks.items()}
        for actor in range(2):
            if own := [name for name, (who, _) in readings.items() if who == actor]:
                name = ids[actor] if ids.get(actor) in own else own[0]
                switches += ids.get(actor, name) != name
                leaving = np.nanmax(np.abs(CAMERA.project(truth[actor])[:, 0] - CAMERA.cx)) > CAMERA.width / 2
                swaps[int(leaving)] += readings[name][1] and not was_swapped.get(actor)
                ids[actor], was_swapped[actor], found[index, actor] = name, readings[name][1], True
        strays += len(readings) - int(found[index].sum())
        selections.append(readings[chosen][0] if chosen else None)
    return {
        "frames": len(frames),
        "id switches": switches,
        "side swaps": swaps[0],
        "and while cut by the image's side": swaps[1],
        "stray tracks, frames": strays,
        "first untracked, frames": int((~found[:, 0]).sum()),
        "passer-by tracked, frames": int(found[:, 1].sum()),
        "passer-by selected, frames": selections.count(1),
        "selection holds": "yes" if 1 not in selections and selections[-1] == 0 else "no",
    }


def score_stills(pipeline: Pipeline, clips: Sequence[Clip], depth: bool) -> Row:
    """The jitter when each clip's first frame stands for three seconds, of which the first is not counted."""
    outlines, wrists, elbows = [], [], []
    for clip in clips:
        frames = list(tracked(pipeline, clip.frames([0] * _STILL), depth))[_SETTLING:]
        people = [people[0] for people in frames if people]
        outlines += _jitters([{name: item.pixels for name, item in person.outlines.items()} for person in people])
        wrists += _jitters([{k: v.point for k, v in person.keypoints.items() if "wrist" in k} for person in people])
        elbows += _jitters([{k: v[:1] for k, v in joint_states(person).items() if "elbow" in k} for person in people])
    return {
        "outlines": len(outlines),
        "outline, px": float(np.mean(outlines)),
        "worst outline, px": max(outlines),
        "wrist, mm": 1000 * float(np.mean(wrists)),
        "elbow, °": float(np.degrees(np.mean(elbows))),
    }


def _jitters(frames: Sequence[dict[str, Array | tuple[float, ...]]]) -> list[float]:
    """For each name, the root mean square distance of its points (..., D) from their means over the frames."""
    series = [
        [frame[name] for frame in frames if name in frame] for name in {name for frame in frames for name in frame}
    ]
    return [float(np.sqrt(np.array(values).var(0).sum(-1).mean())) for values in series]
