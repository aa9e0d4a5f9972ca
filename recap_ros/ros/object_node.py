"""object_node: images in; part frames, joint states and descriptions out."""

from __future__ import annotations

from collections.abc import Collection
from typing import Any

from sensor_msgs.msg import JointState, PointCloud2
from std_msgs.msg import Header, String

from recap_ros.objects.result import ArticulatedObject
from recap_ros.options import parse_names
from recap_ros.pipeline import Pipeline
from recap_ros.ros.descriptions import Description
from recap_ros.ros.markers import object_markers
from recap_ros.ros.messages import transform_message
from recap_ros.ros.object_messages import (
    VISION,
    detections_message,
    joint_state_message,
    object_values,
    surface_cloud,
)
from recap_ros.ros.perception_node import PerceptionNode, Tracks
from recap_ros.ros.publishers import QUEUE, TrackPublishers
from recap_ros.ros.settings import ObjectSettings, has_scale
from recap_ros.ros.status import point_text
from recap_ros.scene import Scene


class ObjectNode(PerceptionNode[ObjectSettings]):
    """Tracks articulated objects."""

    sized_kind = "object"

    def __init__(self) -> None:
        super().__init__("object_node", "objects", ObjectSettings)
        self._joint_states = self.create_publisher(JointState, "objects/joint_states", QUEUE)
        self._points = self.create_publisher(PointCloud2, "objects/points", QUEUE)
        self._detections = VISION and self.create_publisher(VISION.Detection3DArray, "objects/detections", QUEUE)
        self._urdfs = TrackPublishers(self, String, "objects/{}/robot_description", latched=True)
        self._descriptions: dict[str, Description] = {}

    def make_pipeline(self, **options: Any) -> Pipeline:
        """A pipeline without people."""
        return Pipeline(parse_names(self.settings.objects), False, **options)

    def publish(self, header: Header, scene: Scene, metric: bool) -> Tracks:
        """Publish /tf, the joint states and the descriptions; on demand also the points and detections."""
        required = self.settings.require_scale
        measured = scene.objects if metric else ()
        posed = {index: item for index, item in enumerate(measured) if has_scale(item, required)}
        edges = [edge for item in posed.values() for edge in self._describe(item).edges(item, header.frame_id)]
        placed = self.publish_tf(header, [transform_message(header.stamp, *edge) for edge in edges])
        self._joint_states.publish(joint_state_message(header, measured, required))
        if self._points.get_subscription_count():
            self._points.publish(surface_cloud(header, posed))
        if self._detections and self._detections.get_subscription_count():
            self._detections.publish(detections_message(header, posed.values()))

        def pose(index: int) -> str:
            if metric and index not in posed:
                return f"withheld: require_scale is {required}"
            return "published" if placed else "withheld: see /diagnostics"

        values = {
            item.id: {"index": index, **object_values(item, metric), "pose": pose(index)}
            for index, item in enumerate(scene.objects)
        }
        for item in posed.values():
            if item.grip:
                values[item.id]["grip_point"] = point_text(item.grip.camera_from_grip[:3, 3])
        return Tracks(values, {item.id: object_markers(item) for item in posed.values()})

    def _describe(self, item: ArticulatedObject) -> Description:
        """The object's published description, which is renewed when the measurements have left it."""
        measured = Description.of(item, self.prefix)
        if item.id not in self._descriptions or not self._descriptions[item.id].covers(measured, item.sigma):
            self._descriptions[item.id] = measured
            self._urdfs[item.id].publish(String(data=measured.text))
        return self._descriptions[item.id]

    def release(self, kept: Collection[str]) -> None:
        """Drop the descriptions of all other objects."""
        self._urdfs.keep(kept)
        self._descriptions = {name: value for name, value in self._descriptions.items() if name in kept}
