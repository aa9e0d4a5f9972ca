"""The parameters of the three nodes. config/perception.yaml lists the same ones for users to copy."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any, get_args

from rclpy.node import Node

from recap_ros.errors import RecapError
from recap_ros.frame import ScaleSource
from recap_ros.inference.model_file import available
from recap_ros.io.calibration import MAX_FOV_DEG
from recap_ros.ros.parameters import Rule, given_names, setting

SCALE_SOURCES: tuple[str, ...] = get_args(ScaleSource)
"""From the strongest to the weakest."""

_SIZE_PREFIX = "sizes."
_SIZE = Rule(0.0, "The true width in metres of what this model tracks; 0 uses its prior.", limits=(0, 10), live=True)

_HOME_NAMESPACES = ("/", "/recap")
_FOV = (0, MAX_FOV_DEG)


@dataclass
class PerceptionSettings:
    """What both perception nodes take."""

    autostart: bool = setting(True, "Configure and activate at start; false leaves that to a lifecycle manager.")
    transport: str = setting("raw", "compressed reads <image>/compressed.", choices=("raw", "compressed"))
    projection: str = setting(
        "auto",
        "Whether images are raw (CameraInfo's K and D apply) or rectified (P); auto looks for 'rect' in the topic.",
        choices=("auto", "raw", "rectified"),
        live=True,
    )
    fov_deg: float = setting(
        0.0, "The horizontal field of view of a camera without calibration; 0 is unknown.", limits=_FOV, live=True
    )
    camera_timeout: float = setting(0.3, "Seconds without an image after which all tracks are lost.", live=True)
    keep_lost: float = setting(
        5.0, "Seconds for which a lost track is reported, and a lost object keeps its id.", live=True
    )
    frame_prefix: str = setting("auto", "Goes before every frame and link; auto derives it from the namespace.")
    fixed_frame: str = setting(
        "", "For a moving camera, a frame that stands still, in which tracks are held.", live=True
    )
    require_scale: str = setting(
        "prior", "The weakest source of scale for which a pose is published.", choices=SCALE_SOURCES, live=True
    )
    tf_mode: str = setting(
        "all",
        "root sends only each track's first frame, and leaves the others to a robot_state_publisher.",
        choices=("all", "root"),
        live=True,
    )
    view_frame: str = setting("", "A static, upright frame to add at the camera, for RViz; empty for none.")
    max_age: float = setting(
        1.0, "Results that go out later than this many seconds cause a warning; 0 never.", live=True
    )
    max_wait: float = setting(0.1, "Seconds for which an image may wait for its depth and its transform.", live=True)
    device: str = setting("cpu", "Where the networks run: cpu, cuda or cuda:N.")
    threads: int = setting(1, "The most threads that one network may use.", limits=(1, 256))


@dataclass
class ObjectSettings(PerceptionSettings):
    """The parameters of object_node, beside `sizes.<category>`."""

    objects: str = setting("all", "The models to run, as names or paths; all is every one on the search path.")


@dataclass
class PeopleSettings(PerceptionSettings):
    """The parameters of people_node."""

    outlines: str = setting("none", "Outline models of your own to track, as names or paths, or all.")
    people: bool = setting(True, "Whether to look for people; false leaves only the outline models.")
    person_height: float = setting(
        0.0, "People's true height in metres, for metres without depth; 0 is unknown.", limits=(0, 2.5), live=True
    )
    target_person: str = setting("", "The id of the person whose arms are published; empty: the nearest.", live=True)


@dataclass
class ReplaySettings:
    """The parameters of replay_node."""

    source: str = setting("demo", "An image, folder, video or bag, a webcam's number, or demo.")
    image_topic: str = setting("", "The camera, in a bag that has several.")
    depth_topic: str = setting(
        "", "A bag's depth topic, or none; empty takes the one that is registered to the camera."
    )
    calibration: str = setting("", "A ROS or OpenCV calibration file, which replaces the source's own.")
    fov_deg: float = setting(
        0.0, "The horizontal field of view of a source without calibration; 0 assumes a webcam's.", limits=_FOV
    )
    loop: bool = setting(True, "Start again at the end; false exits there.")
    fps: float = setting(30.0, "The frame rate of a folder of images.", limits=(0.01, 1000))
    max_side: int = setting(1920, "Larger images are shrunk to this many pixels.", limits=(16, 16384))
    frame_id: str = setting("replay_optical_frame", "The images' frame.")
    link_frame: str = setting("replay_link", "A static parent of frame_id with z up, for RViz; empty for none.")
    paced_by: str = setting("", "A status topic that must answer each frame before the next goes, so none is dropped.")


def size_rules(node: Node, kind: str) -> dict[str, Rule]:
    """A `sizes.<name>` for each model of this kind on the search path, and for any other that the user gave one."""
    given = [name for name in given_names(node) if name.startswith(_SIZE_PREFIX)]
    return dict.fromkeys([*(_SIZE_PREFIX + name for name in available(kind)), *given], _SIZE)


def sizes_of(settings: PerceptionSettings, models: Collection[str]) -> dict[str, float]:
    """The sizes that are set for these models. One parameter file may serve runs with different models."""
    return {name: width for name in models if (width := getattr(settings, _SIZE_PREFIX + name, 0))}


def check_sizes(settings: PerceptionSettings, running: Collection[str]) -> None:
    """Refuse a size for no model at all: it is misspelt, and the prior would be used unnoticed."""
    known = {*running, *available("object"), *available("aam")}
    for name, width in vars(settings).items():
        if name.startswith(_SIZE_PREFIX) and width and name.removeprefix(_SIZE_PREFIX) not in known:
            raise RecapError(f"the parameter {name} names no model; there are {', '.join(sorted(known))}")


def has_scale(track: Any, required: str) -> bool:
    """Whether a track's `scale` is the required source or a stronger one."""
    return track.scale in SCALE_SOURCES[: SCALE_SOURCES.index(required) + 1]


def frame_prefix(value: str, namespace: str) -> str:
    """The prefix that a `frame_prefix` parameter gives, such that two namespaces never share a frame."""
    if value != "auto":
        return value.lstrip("/")
    return "" if namespace in _HOME_NAMESPACES else f"{namespace.strip('/')}/"
