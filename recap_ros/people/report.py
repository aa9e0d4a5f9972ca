"""From a tracked body to the published result."""

from __future__ import annotations

import numpy as np

from recap_ros.geometry.camera import Camera
from recap_ros.people.aam import OutlineModel
from recap_ros.people.body import Body, joint_indices
from recap_ros.people.initialiser import SEEN, inside
from recap_ros.people.lifting import apparent_scale
from recap_ros.people.limb import as_pixels
from recap_ros.people.polygon import shortened, tidy
from recap_ros.people.result import COCO_JOINTS, Keypoint, Outline, Person


def depth_of(body: Body, camera: Camera) -> float:
    """A body's depth in metres."""
    plane = camera.rays(np.concatenate([as_pixels(body.joints), body.box.reshape(2, 2)]))[:, :2]
    return 1 / apparent_scale(plane[:-2], body.scores, plane[-2:].ravel())


def report(model: OutlineModel, name: str, body: Body, depth: float, camera: Camera) -> Person:
    """What is seen of a body, with every point at its depth."""
    shape, outlines = model.shape, {}
    names, joints, scores = list(COCO_JOINTS), list(body.joints), list(body.scores)
    for side, arm in body.arms.items():
        landmarks = shortened(shape.outline(arm.pose), shape.stations, arm.seen)
        outline = tidy(landmarks, max(arm.pose.size, body.size), camera.width, camera.height)
        if outline is None:
            continue
        pixels = as_pixels(outline)
        outlines[f"{side}_arm"] = Outline(pixels, depth * camera.rays(pixels), arm.score)
        if arm.seen[1] >= shape.rest[-1]:
            names.append(f"{side}_{model.joints[-1]}")
            joints.append(arm.pose.joints[-1])
            scores.append(body.scores[joint_indices(model, side)[-1]])
    pixels = as_pixels(np.array(joints))
    points = depth * camera.rays(pixels)
    seen = np.flatnonzero((np.array(scores) >= SEEN) & inside(pixels, camera.width, camera.height))
    keypoints = {names[index]: Keypoint(pixels[index], points[index], float(scores[index])) for index in seen}
    return Person(name, body.score, body.box, depth, keypoints, outlines)
