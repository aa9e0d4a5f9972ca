"""People whose keypoints follow exactly from REP-155's joint angles, by kinematics of this file's own."""

import numpy as np
from scipy.spatial.transform import Rotation

from hand_built import CAMERA, CAMERA_FROM_BASE
from recap_ros.geometry.transforms import apply, rigid
from recap_ros.people.result import KEYPOINTS, Build, Keypoint, Person, Sighting

CAMERA_FROM_BODY = rigid(CAMERA_FROM_BASE[:3, :3], (0.1, 0.1, 2.6))
REACHING = {
    "l": {"y_shoulder": 1.3, "p_shoulder": 0.9, "r_shoulder": 1.2, "elbow": 0.8},
    "r": {"y_shoulder": 0.2, "p_shoulder": 0.7, "r_shoulder": 0.3, "elbow": 1.4},
}
ANGLES = {
    f"{side}_{name}": angle
    for side, arm in REACHING.items()
    for name, angle in {**arm, "p_hip": 0.05, "r_hip": 0.1, "knee": -0.15}.items()
}
FACE = {"nose": (0.125, 0, 0.195), "eye": (0.1, 0.032, 0.23), "ear": (0.015, 0.076, 0.21)}


def points_of(angles=ANGLES, camera_from_body=CAMERA_FROM_BODY, size=1.0):
    """The (19, 3) keypoints."""
    build, points = Build(), {}
    for side, s in (("left", 1), ("right", -1)):
        a = {name[2:]: angle for name, angle in angles.items() if name[0] == side[0]}
        upper = Rotation.from_euler("ZXZ", [-s * a["y_shoulder"], s * a["p_shoulder"], s * a["r_shoulder"]])
        thigh = Rotation.from_euler("ZXY", [-a.get("y_hip", 0), s * a["p_hip"], -a["r_hip"]])
        lower, shin = upper * Rotation.from_euler("y", -a["elbow"]), thigh * Rotation.from_euler("y", -a["knee"])
        arm = [upper.apply((0, 0, -build.upper_arm)), lower.apply((0, 0, -build.forearm)), lower.apply((0, 0, -0.08))]
        leg = [thigh.apply((0, 0, -build.thigh)), shin.apply((0, 0, -build.shin))]
        chains = [(0, s * build.shoulders / 2, build.trunk), *arm], [(0, s * build.hips / 2, 0), *leg]
        names = "shoulder", "elbow", "wrist", "hand", "hip", "knee", "ankle"
        own = dict(zip(names, np.concatenate([np.cumsum(chain, 0) for chain in chains]), strict=True))
        own |= {name: np.multiply(point, (1, s, 1)) + (0, 0, build.trunk) for name, point in FACE.items()}
        points |= {name if name == "nose" else f"{side}_{name}": point for name, point in own.items()}
    return apply(camera_from_body, size * np.array([points[name] for name in KEYPOINTS]))


def person_at(points, seen=KEYPOINTS, velocities=None, name="kqzra"):
    velocities = np.zeros_like(points) if velocities is None else velocities
    keypoints = {
        joint: Keypoint(CAMERA.project(point), point, 0.75, 0.02, velocity)
        for joint, point, velocity in zip(KEYPOINTS, points, velocities, strict=True)
        if joint in seen
    }
    return Person(name, 0.9, np.array([199.5, 59.5, 479.5, 419.5]), 2.6, keypoints, {})


def sighting_at(points, seen=KEYPOINTS, camera=CAMERA):
    """With an outline 4 cm to each side of the left arm's shoulder, elbow and wrist."""
    pixels, arm = camera.project(points), points[[5, 7, 9]]
    outline = camera.project(np.concatenate([arm + (0.04, 0, 0), arm[::-1] - (0.04, 0, 0)]))
    box = np.r_[pixels.min(0), pixels.max(0)]
    return Sighting("kqzra", 0.9, box, pixels, 0.8 * np.isin(KEYPOINTS, seen), {"left_arm": (outline, 0.7)})
