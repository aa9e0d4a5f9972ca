"""The cases of the other tables, read from the topics of nodes that run as processes."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from recap_offline.evaluation.crossings import crossing_faults
from recap_offline.evaluation.real_objects import labelled_frames
from recap_offline.evaluation.table import Row
from recap_offline.evaluation.tracks import count_flips
from recap_offline.synthetic.object_clips import PULLED, ObjectClip
from recap_offline.synthetic.people_clips import Clip
from recap_offline.synthetic.sensor import CAMERA, FPS
from recap_ros.arrays import Array
from recap_ros.geometry.kinematics import SIZE
from recap_ros.geometry.transforms import angle_between, invert
from recap_ros.io.sources import open_source
from recap_ros.people.result import KEYPOINTS

if TYPE_CHECKING:
    from recap_ros.ros.lockstep import Lockstep, Published

_LINKS = ("shoulder", "elbow", "wrist", "hip", "knee", "ankle")
_SIDES = ("left", "right")
_STILL, _SETTLING = 3 * FPS, FPS
_TURNED = np.radians(90)


def still(node: Lockstep, clip: Clip | ObjectClip, index: int = 0) -> Row:
    """The worst jitter of a joint, and that of the outlines, when one frame stands for three seconds."""
    results = node.play(clip.frames([index] * _STILL))[_SETTLING:]
    names = {name for result in results for name in result.joints}
    joints = [np.std([x.joints[name] for x in results if name in x.joints]) for name in names]
    row: Row = {"joints": len(joints), "jitter, ° or mm": np.nan}
    if joints:
        row["jitter, ° or mm"] = float(max(joints) * (1e3 if min(names).endswith("slide") else 180 / np.pi))
    outlines = [x.outlines for x in results if len(x.outlines) == len(results[-1].outlines) > 0]
    return row | ({"outlines, px": float(np.sqrt(np.var(outlines, 0).sum(1).mean()))} if outlines else {})


def _points(result: Published, person: str) -> dict[str, Array]:
    """The origins of a person's frames, by keypoint."""
    frames = {f"{side}_{link}": f"{side[0]}_{link}_{person}" for side in _SIDES for link in _LINKS}
    return {name: result.poses[frame][:3, 3] for name, frame in frames.items() if frame in result.poses}


def crossing(node: Lockstep, clip: Clip) -> Row:
    """The faults in the frames and in the selection."""
    results = node.play(clip.frames())
    joints = [{name: {k: CAMERA.project(v) for k, v in _points(x, name).items()} for name in x.status} for x in results]
    selected = [
        next((name for name, values in x.status.items() if values["selected"] == "true"), None) for x in results
    ]
    return crossing_faults(joints, selected, clip.points)


def video(node: Lockstep, path: Path) -> Row:
    """With no labels: how often the selected id changes, and how often its shoulders change places at once."""
    results = node.play(shot.frame() for shot in open_source(str(path)).shots())
    selected = [(x, name) for x in results for name, values in x.status.items() if values["selected"] == "true"]
    shoulders = [[_points(*pair).get(f"{side}_shoulder") for side in _SIDES] for pair in selected]
    across = [left - right for left, right in shoulders if left is not None and right is not None]
    swaps = sum(bool(angle_between(*pair) > _TURNED) for pair in pairwise(across))
    return {"frames": len(results), "selected": len(selected), "ids": len({x[1] for x in selected}), "swaps": swaps}


def arms(node: Lockstep, clips: Sequence[Clip]) -> Row:
    """The median errors of the wrists' frames and of the elbows' joint states."""
    wrists, elbows = [], []
    for clip in clips:
        for result, (truth,) in zip(node.play(clip.frames()), clip.points, strict=True):
            for person, side in ((person, side) for person in list(result.status)[:1] for side in _SIDES):
                shoulder, elbow, wrist = truth[[KEYPOINTS.index(f"{side}_{link}") for link in _LINKS[:3]]]
                if (angle := result.joints.get(f"{side[0]}_elbow_{person}")) is not None:
                    elbows.append(np.degrees(abs(angle - angle_between(elbow - shoulder, wrist - elbow))))
                    wrists.append(100 * np.linalg.norm(_points(result, person)[f"{side}_wrist"] - wrist))
    return {"arms": len(wrists), "wrist, cm": float(np.median(wrists)), "elbow, °": float(np.median(elbows))}


def _nearest_base(result: Published, true: Array, reach: float) -> tuple[str, Array] | None:
    """The id and pose of the base that lies within `reach` of the line from the tree's root through a point."""
    bases = {name: result.poses[frame] for name in result.status if (frame := f"{name}/base") in result.poses}
    misses = {name: angle_between(pose[:3, 3], true) * np.linalg.norm(true) for name, pose in bases.items()}
    name = min(misses, key=misses.__getitem__, default=None)
    return (name, bases[name]) if name is not None and misses[name] < reach else None


def _true_base(clip: ObjectClip, index: int) -> Array:
    return (invert(clip.world_from_camera[index]) @ clip.world_from_base[index, 0])[:3, 3]


def orbit(node: Lockstep, clip: ObjectClip) -> Row:
    """The ids and the flips of the base's frame."""
    found = [
        (base[0], clip.world_from_camera[index] @ base[1])
        for index, result in enumerate(node.play(clip.frames()))
        if (base := _nearest_base(result, _true_base(clip, index), clip.layouts[index, 0, 0, SIZE].max() / 2))
    ]
    row: Row = {"frames": len(clip.states), "on /tf": len(found), "ids": len(dict(found))}
    return row | (count_flips(np.array([pose for _, pose in found])) if len(found) > 1 else {})


def position_errors(node: Lockstep, stills: ObjectClip) -> list[tuple[float, float]]:
    """The error of each still's base, and the status's sigma."""
    errors = []
    for index, frame in enumerate(stills.frames(depth=True)):
        (result,), true = node.play([frame]), _true_base(stills, index)
        if found := _nearest_base(result, true, np.median(stills.layouts[index, 0, 0, SIZE]) / 2):
            errors.append((float(np.linalg.norm(found[1][:3, 3] - true)), float(result.status[found[0]]["sigma"])))
    return errors


def approach(node: Lockstep, clip: ObjectClip) -> Row:
    """The ids of the approached drawer, and how far its base wanders in the fixed frame."""
    true, size = clip.world_from_base[0, PULLED], clip.layouts[0, PULLED, 0, SIZE]
    bases = [
        (name, result.poses[frame][:3, 3])
        for result in node.play(clip.frames(depth=True, fixed=True))
        for name in result.status
        if (frame := f"{name}/base") in result.poses
        and (np.abs((invert(true) @ result.poses[frame])[1:3, 3]) < size[1:] / 2).all()
    ]
    places = np.array([place for _, place in bases]).reshape(-1, 3)
    wander = 100 * float(np.linalg.norm(places - np.median(places, 0), axis=1).max()) if bases else np.nan
    return {"frames": len(clip.states), "on /tf": len(bases), "ids": len(dict(bases)), "base wanders, cm": wander}


def hinges(node: Lockstep, data: Path) -> list[Row]:
    """For each real laptop that has depth, the median errors of its lid's frame."""
    errors: dict[str, list[tuple[float, float]]] = {}
    for record, frame in labelled_frames(data, "laptop"):
        if frame.depth is not None and (true := np.array(record["joint_origin"] or [])).size:
            lids = [pose[:3, 3] for name, pose in node.play([frame])[0].poses.items() if name.endswith("/lid")]
            origin = min(lids, key=lambda lid: angle_between(lid, true), default=np.full(3, np.inf))
            off_line = float(np.linalg.norm(np.cross(origin - true, record["joint_axis"])))
            too_far = abs(float(np.linalg.norm(origin) / np.linalg.norm(true)) - 1)
            errors.setdefault(record["instance"], []).append((100 * off_line, 100 * too_far))
    columns = "off the hinge line, cm", "distance %"
    return [{"laptop": name, **dict(zip(columns, np.median(x, 0).tolist(), strict=True))} for name, x in errors.items()]
