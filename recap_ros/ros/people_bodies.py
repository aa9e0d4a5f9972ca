"""People as REP-155 (ROS4HRI) has them: frames, joint states, descriptions and the topics under /humans/bodies."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np
from rclpy.node import Node
from sensor_msgs.msg import Image, JointState
from std_msgs.msg import Header, String

from recap_ros.arrays import Array
from recap_ros.frame import Frame
from recap_ros.geometry.camera import Camera
from recap_ros.geometry.transforms import rigid
from recap_ros.io.urdf import Link, LinkJoint, Shape, urdf_text
from recap_ros.people.result import Build, Person
from recap_ros.people.skeleton import CAMERA, Skeleton, hinges
from recap_ros.ros.messages import image_message, optional_messages
from recap_ros.ros.publishers import QUEUE, TrackPublishers
from recap_ros.ros.settings import frame_prefix

HRI = optional_messages("hri_msgs")

_LIMBS = (("shoulder", "elbow", "wrist"), ("hip", "knee", "ankle"))
SKELETON_2D = (
    "nose",
    "neck",
    *(f"{side}_{joint}" for limb in _LIMBS for side in ("right", "left") for joint in limb),
    *(f"{side}_{joint}" for joint in ("eye", "ear") for side in ("left", "right")),
)
"""The order of a Skeleton2D's points."""

_COLOUR = (235, 190, 150)
_RADII = {"shoulder": 0.05, "elbow": 0.04, "hip": 0.08, "knee": 0.055}
_CHEST = 0.22


def edges(name: str, skeleton: Skeleton, prefix: str, image_frame: str) -> list[tuple[str, str, Array]]:
    """The parent, child and `parent_from_child` of each frame of the person with this id."""
    return [
        (image_frame if parent == CAMERA else f"{prefix}{parent}_{name}", f"{prefix}{link}_{name}", pose)
        for link, (parent, pose) in skeleton.links.items()
    ]


def joint_state_message(header: Header, skeletons: Mapping[str, Skeleton]) -> JointState:
    """The observed joints of these people, by id."""
    joints = {f"{joint}_{name}": state for name, item in skeletons.items() for joint, state in item.joints.items()}
    positions, velocities = np.reshape(list(joints.values()), (-1, 2)).T.tolist()
    return JointState(header=header, name=list(joints), position=positions, velocity=velocities)


def description(name: str, build: Build, prefix: str) -> str:
    """The URDF of the person with this id."""
    trunk = {"size": (_CHEST, build.shoulders, build.trunk)}
    shapes = {"torso": (Shape("box", trunk, rigid(None, (0, 0, -build.trunk / 2)), _COLOUR),)}
    model, joints = hinges(build).values(), []
    for hinge in model:
        parent, child = (f"{prefix}{link}_{name}" for link in (hinge.parent, hinge.child))
        kind = "revolute" if hinge.axis else "fixed"
        joints.append(
            LinkJoint(f"{hinge.name}_{name}", kind, parent, child, hinge.pose(), hinge.axis or (), hinge.limits)
        )
        if radius := _RADII.get(hinge.parent[2:]):
            bone = {"radius": radius, "length": -hinge.origin[2]}
            shapes[hinge.parent] = (Shape("cylinder", bone, rigid(None, np.divide(hinge.origin, 2)), _COLOUR),)
    links = [Link(f"{prefix}{link}_{name}", shapes.get(link, ())) for link in ("body", *(x.child for x in model))]
    return urdf_text(f"human_{name}", links, joints)


def _normalised(pixels: Array, camera: Camera) -> list[Any]:
    return list(((pixels + 0.5) / (camera.width, camera.height)).clip(0, 1).tolist())


def roi_message(header: Header, person: Person, camera: Camera) -> Any:
    """The person's box."""
    (left, top), (right, bottom) = _normalised(person.box.reshape(2, 2), camera)
    sides = {"xmin": left, "ymin": top, "xmax": right, "ymax": bottom}
    return HRI.NormalizedRegionOfInterest2D(header=header, c=float(person.score), **sides)


def skeleton_message(header: Header, person: Person, camera: Camera) -> Any:
    """The joints in the image, with zeros for one that is not seen. The neck is between the shoulders."""
    rows = {name: (*_normalised(item.pixel, camera), item.score) for name, item in person.keypoints.items()}
    if "left_shoulder" in rows and "right_shoulder" in rows:
        rows["neck"] = tuple(np.mean([rows["left_shoulder"], rows["right_shoulder"]], 0))
    table = np.array([rows.get(name, (0.0, 0.0, 0.0)) for name in SKELETON_2D]).clip(0, 1).tolist()
    return HRI.Skeleton2D(header=header, skeleton=[HRI.NormalizedPointOfInterest2D(x=x, y=y, c=c) for x, y, c in table])


def cropped_message(header: Header, person: Person, frame: Frame) -> Image:
    """The image inside the person's box."""
    left, top, right, bottom = person.box.round().astype(int).clip(min=0)
    return image_message(header, frame.image[top : bottom + 1, left : right + 1])


class Bodies:
    """The topics under /humans/bodies. A node outside the usual namespaces has them under its own."""

    def __init__(self, node: Node) -> None:
        root = f"/{frame_prefix('auto', node.get_namespace())}humans/bodies"
        self._tracked = HRI and node.create_publisher(HRI.IdsList, f"{root}/tracked", QUEUE)
        kinds = {"urdf": String, "joint_states": JointState, "cropped": Image}
        if HRI:
            kinds |= {"roi": HRI.NormalizedRegionOfInterest2D, "skeleton2d": HRI.Skeleton2D}
        self._topics = {
            topic: TrackPublishers(node, kind, f"{root}/{{}}/{topic}", latched=topic == "urdf")
            for topic, kind in kinds.items()
        }
        self._described: dict[str, tuple[Build, str]] = {}

    def describe(self, person: Person, prefix: str) -> None:
        """Publish a person's URDF, if it is new."""
        if self._described.get(person.id) != (person.build, prefix):
            self._described[person.id] = person.build, prefix
            self._topics["urdf"][person.id].publish(String(data=description(person.id, person.build, prefix)))

    def publish(
        self, header: Header, frame: Frame | None, people: Sequence[Person], skeletons: Mapping[str, Skeleton]
    ) -> None:
        """List these people, and give each one's subscribers the rest. There are none without a `frame`."""
        for person in people:
            assert frame is not None
            wanted = {
                topic: publishers[person.id]
                for topic, publishers in self._topics.items()
                if topic != "urdf" and publishers[person.id].get_subscription_count()
            }
            if "joint_states" in wanted and person.id in skeletons:
                wanted["joint_states"].publish(joint_state_message(header, {person.id: skeletons[person.id]}))
            if "cropped" in wanted:
                wanted["cropped"].publish(cropped_message(header, person, frame))
            if "roi" in wanted:
                wanted["roi"].publish(roi_message(header, person, frame.camera))
            if "skeleton2d" in wanted:
                wanted["skeleton2d"].publish(skeleton_message(header, person, frame.camera))
        if self._tracked:
            self._tracked.publish(HRI.IdsList(header=header, ids=[person.id for person in people]))

    def release(self, kept: Collection[str]) -> None:
        """Destroy the publishers of all other ids."""
        for publishers in self._topics.values():
            publishers.keep(kept)
        self._described = {name: value for name, value in self._described.items() if name in kept}
