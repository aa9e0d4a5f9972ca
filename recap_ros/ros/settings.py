"""The parameters of the three nodes. config/perception.yaml lists the same ones for users to copy."""

from __future__ import annotations

from dataclasses import dataclass
from typing import get_args

from recap_ros.io.calibration import MAX_FOV_DEG
from recap_ros.objects.result import ScaleSource
from recap_ros.ros.parameters import Rule, setting

SCALE_SOURCES: tuple[str, ...] = get_args(ScaleSource)
"""From the strongest to the weakest."""

SIZE_PREFIX = "sizes."
SIZE = Rule(0.0, "The true width in metres of this category's objects; 0 uses the category's prior.", limits=(0, 10))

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
    keep_lost: float = setting(5.0, "Seconds for which a lost track is reported, and a lost object keeps its id.")
    device: str = setting("cpu", "Where the networks run: cpu, cuda or cuda:N.")
    threads: int = setting(1, "The most threads that one network may use.", limits=(1, 256))


@dataclass
class ObjectSettings(PerceptionSettings):
    """The parameters of object_node, beside `sizes.<category>`."""

    objects: str = setting("all", "The models to run, as names or paths; all is every one on the search path.")
    frame_prefix: str = setting("auto", "Goes before every frame; auto derives it from the namespace.")
    require_scale: str = setting(
        "prior", "The weakest source of scale for which a pose is published.", choices=SCALE_SOURCES, live=True
    )


@dataclass
class PeopleSettings(PerceptionSettings):
    """The parameters of people_node."""

    target_person: str = setting("", "The id of the person whose arms are published; empty: the nearest.", live=True)


@dataclass
class ReplaySettings:
    """The parameters of replay_node."""

    source: str = setting("demo", "An image, folder, video or bag, a webcam's number, or demo.")
    image_topic: str = setting("", "The camera, in a bag that has several.")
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
