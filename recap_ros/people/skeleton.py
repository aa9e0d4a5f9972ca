"""A person as REP-155's kinematic model: its links, and the joint angles that bring them to the keypoints.

Links have x forward and z towards the head, and limbs hang along -z at zero. The trunk is placed by the shoulders and
each limb is aimed at its end, so that what a rigid model cannot follow shows least at the hands.
"""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from recap_ros.arrays import Array
from recap_ros.geometry.transforms import angle_between, cross, facing, rigid, rotation_matrix
from recap_ros.people.result import Build, Person

SIDES = {"left": 1, "right": -1}
CAMERA = ""
"""The parent of a link that hangs on no other."""

Vector = tuple[float, float, float]

_STRAIGHT_ARM = 0.14
"""An elbow that is bent by less is straight, and shows nothing of the upper arm's twist."""
_STRAIGHT_LEG = 0.5
_LOWEST_PITCH = -0.4
_MIDDLE_YAW = 0.4
_INSTANT = 1e-6
_ANY = (-math.pi, math.pi)


@dataclass(frozen=True)
class Hinge:
    """A joint of the model, at `origin` in its parent. Without an `axis` it is fixed."""

    name: str
    parent: str
    child: str
    origin: Vector = (0, 0, 0)
    axis: Vector | None = None
    limits: tuple[float, float] = _ANY

    def pose(self, angle: float = 0.0) -> Array:
        """`parent_from_child`."""
        return rigid(rotation_matrix(np.multiply(self.axis, angle)) if self.axis else None, self.origin)


@lru_cache(maxsize=64)
def hinges(build: Build) -> dict[str, Hinge]:
    """The model's joints by name, each after its parent's. The limits are wider than the reference model's."""
    model = [Hinge("waist", "body", "waist", axis=(0, 1, 0)), Hinge("torso", "waist", "torso", (0, 0, build.trunk))]
    for side, sign in SIDES.items():
        s = side[0]
        model += [
            Hinge(f"{s}_y_shoulder", "torso", f"{s}_y_shoulder", (0, sign * build.shoulders / 2, 0), (0, 0, -sign)),
            Hinge(f"{s}_p_shoulder", f"{s}_y_shoulder", f"{s}_p_shoulder", axis=(sign, 0, 0)),
            Hinge(f"{s}_r_shoulder", f"{s}_p_shoulder", f"{s}_shoulder", axis=(0, 0, sign)),
            Hinge(f"{s}_elbow", f"{s}_shoulder", f"{s}_elbow", (0, 0, -build.upper_arm), (0, -1, 0), (0, math.pi)),
            Hinge(f"{s}_wrist", f"{s}_elbow", f"{s}_wrist", (0, 0, -build.forearm)),
            Hinge(f"{s}_y_hip", "body", f"{s}_y_hip", (0, sign * build.hips / 2, 0), (0, 0, -1)),
            Hinge(f"{s}_p_hip", f"{s}_y_hip", f"{s}_p_hip", axis=(sign, 0, 0)),
            Hinge(f"{s}_r_hip", f"{s}_p_hip", f"{s}_hip", axis=(0, -1, 0)),
            Hinge(f"{s}_knee", f"{s}_hip", f"{s}_knee", (0, 0, -build.thigh), (0, -1, 0), (-math.pi, 0)),
            Hinge(f"{s}_ankle", f"{s}_knee", f"{s}_ankle", (0, 0, -build.shin)),
        ]
    return {hinge.name: hinge for hinge in model}


@dataclass(frozen=True, eq=False)
class Skeleton:
    """What is observed of one person.

    Attributes:
        links: Each link's parent and `parent_from_link`, parents first. `l_hand` and `r_hand` are the palms, which
            the model lacks.
        poses: Each link's `camera_from_link`.
        joints: Each joint's position and velocity. One that is left out on the way to a link stands at zero.
    """

    links: dict[str, tuple[str, Array]]
    poses: dict[str, Array]
    joints: dict[str, tuple[float, float]]


def joint_states(person: Person) -> dict[str, tuple[float, float]]:
    """The position and velocity of each joint that is observed."""
    return _states(person)[1]


def articulate(person: Person) -> Skeleton:
    """The links that are seen. Without hips the root is the torso; without both shoulders each arm has its own."""
    roots, joints = _states(person)
    links = {name: (CAMERA, pose) for name, pose in roots.items()}
    placed, seen = dict(roots), _links_seen(person)
    for hinge in hinges(person.build).values():
        if hinge.parent in placed and hinge.child in seen:
            pose = hinge.pose(joints.get(hinge.name, (0.0,))[0])
            links[hinge.child], placed[hinge.child] = (hinge.parent, pose), placed[hinge.parent] @ pose
    for side in SIDES:
        wrist = f"{side[0]}_wrist"
        if wrist in placed and (palm := person.keypoints.get(f"{side}_hand")):
            offset = (palm.point - placed[wrist][:3, 3]) @ placed[wrist][:3, :3]
            links[f"{side[0]}_hand"] = wrist, rigid(None, offset)
            placed[f"{side[0]}_hand"] = rigid(placed[wrist][:3, :3], palm.point)
    return Skeleton(links, placed, joints)


def _links_seen(person: Person) -> set[str]:
    """A limb's links go as far as its keypoints do, and none starts before its first bone has a direction."""
    links = {"waist", "torso"}
    for side in SIDES:
        for first, middle, end in (("shoulder", "elbow", "wrist"), ("hip", "knee", "ankle")):
            if f"{side}_{middle}" in person.keypoints:
                names = [f"y_{first}", f"p_{first}", first, middle, *[end] * (f"{side}_{end}" in person.keypoints)]
                links |= {f"{side[0]}_{name}" for name in names}
    return links


def _states(person: Person) -> tuple[dict[str, Array], dict[str, tuple[float, float]]]:
    """The roots' poses, and the joints with the rates at which the keypoints' velocities turn them."""
    keypoints = person.keypoints.items()
    roots, now = _solve({name: item.point for name, item in keypoints}, person)
    _, soon = _solve({name: item.point + _INSTANT * item.velocity for name, item in keypoints}, person)
    return roots, {name: (angle, _wrapped(soon.get(name, angle) - angle) / _INSTANT) for name, angle in now.items()}


def _solve(points: Mapping[str, Array], person: Person) -> tuple[dict[str, Array], dict[str, float]]:
    build, roots, angles = person.build, dict[str, Array](), dict[str, float]()
    torso = body = None
    if "left_shoulder" in points and "right_shoulder" in points:
        left, right = points["left_shoulder"], points["right_shoulder"]
        neck, hips = (left + right) / 2, "left_hip" in points and "right_hip" in points
        up = neck - (points["left_hip"] + points["right_hip"]) / 2 if hips else person.up
        # The frame whose z is to the left and whose y is up, with its axes renamed.
        torso = rigid(_frame(left - right, up)[:, [0, 2, 1]] * (-1, 1, 1), neck)
        if hips:
            # The body's z points to the head by definition, so the waist does not bend.
            roots["body"] = body = torso @ rigid(None, (0, 0, -build.trunk))
            angles["waist"] = 0.0
        else:
            roots["torso"] = torso
    for side, sign in SIDES.items():
        shoulder, elbow, wrist, hand, knee, ankle = (
            points.get(f"{side}_{name}") for name in ("shoulder", "elbow", "wrist", "hand", "knee", "ankle")
        )
        own: dict[str, float] = {}
        if elbow is None:
            if wrist is not None:
                along = -person.up if hand is None else hand - wrist
                roots[f"{side[0]}_wrist"] = rigid(_hanging(along, -wrist), wrist)
        elif shoulder is None:
            if wrist is not None:
                rotation = _hanging(wrist - elbow, -wrist)
                roots[f"{side[0]}_elbow"] = rigid(rotation, wrist + build.forearm * rotation[:, 2])
        else:
            if torso is not None:
                shoulder = torso[:3, 3] + torso[:3, 1] * (sign * build.shoulders / 2)
            rotation, bend = _upper_arm(build, shoulder, points[f"{side}_shoulder"], elbow, wrist)
            own = {} if bend is None else {"elbow": bend}
            if torso is None:
                roots[f"{side[0]}_shoulder"] = rigid(rotation, shoulder)
            else:
                own |= _shoulder_angles(torso[:3, :3].T @ rotation, sign, twisted=bool(bend))
        if body is not None and knee is not None:
            hip = body[:3, 3] + body[:3, 1] * (sign * build.hips / 2)
            axes = body[:3, :3]
            own |= _leg_angles(build, sign, (knee - hip) @ axes, None if ankle is None else (ankle - hip) @ axes)
        angles |= {f"{side[0]}_{name}": angle for name, angle in own.items()}
    return roots, angles


def _frame(z: Array, y: Array) -> Array:
    """Like `facing`, but it has an answer when the directions vanish or agree."""
    return facing(z + np.array([0, 0, 1e-9]), y + np.array([1e-9, 2e-9, 0]))


def _hanging(along: Array, forward: Array) -> Array:
    """The rotation of a link whose -z is `along`, and whose x is as near to `forward` as it can be."""
    return _frame(-along, cross(forward, along))


def _lead(upper: float, lower: float, bend: float) -> float:
    """The angle between a limb's upper bone and the line to its end."""
    return math.atan2(lower * math.sin(bend), upper + lower * math.cos(bend))


def _upper_arm(
    build: Build, origin: Array, shoulder: Array, elbow: Array, wrist: Array | None
) -> tuple[Array, float | None]:
    """The rotation of an upper arm that starts at `origin`, and the elbow's bend if the wrist is seen."""
    if wrist is None:
        return _hanging(elbow - origin, -elbow), None
    bend = angle_between(elbow - shoulder, wrist - elbow)
    if bend < _STRAIGHT_ARM:
        return _hanging(wrist - origin, -elbow), 0.0
    normal = cross(wrist - elbow, elbow - shoulder)
    return _frame(origin - wrist, normal) @ rotation_matrix((0, _lead(build.upper_arm, build.forearm, bend), 0)), bend


def _shoulder_angles(torso_from_arm: Array, sign: int, twisted: bool) -> dict[str, float]:
    (_, _, zx), (_, _, zy), (xz, yz, zz) = torso_from_arm.tolist()
    yaw, pitch = math.atan2(-zx, -sign * zy), math.atan2(math.hypot(zx, zy), zz)
    roll = math.atan2(xz, sign * yz)
    # A low arm that leans backwards or inwards has a negative pitch, not half a turn of yaw.
    if pitch < -_LOWEST_PITCH and math.cos(yaw - _MIDDLE_YAW) < 0:
        yaw, pitch, roll = _wrapped(yaw + math.pi), -pitch, _wrapped(roll + math.pi)
    return {"y_shoulder": yaw, "p_shoulder": pitch, **({"r_shoulder": roll} if twisted else {})}


def _leg_angles(build: Build, sign: int, knee: Array, ankle: Array | None) -> dict[str, float]:
    """From the knee and the ankle as seen from the hip, along the body's axes."""
    angles, end = {}, knee
    if ankle is not None:
        normal, bend, end = cross(knee, ankle - knee), angle_between(knee, ankle - knee), ankle
        if bend > _STRAIGHT_LEG and normal[1] > 0:
            angles["y_hip"] = math.atan2(normal[0], normal[1])
        else:
            bend = max(math.atan2(normal[1], knee @ (ankle - knee)), 0.0)
        angles["knee"] = -bend
    x, y, z = (rotation_matrix((0, 0, angles.get("y_hip", 0.0))) @ end).tolist()
    lift = math.atan2(x, math.hypot(y, z)) + _lead(build.thigh, build.shin, -angles.get("knee", 0.0))
    return {**angles, "p_hip": math.atan2(sign * y, -z), "r_hip": _wrapped(lift)}


def _wrapped(angle: float) -> float:
    return math.remainder(angle, math.tau)
