"""people_node: images in; outlines, body frames and joint states out."""

from __future__ import annotations

from collections.abc import Collection
from typing import Any

from geometry_msgs.msg import PolygonStamped
from sensor_msgs.msg import JointState, PointCloud2
from std_msgs.msg import Header

from recap_ros.options import outline_names
from recap_ros.people.result import Person
from recap_ros.people.selection import Selector
from recap_ros.people.skeleton import Skeleton, articulate
from recap_ros.pipeline import Pipeline
from recap_ros.ros.markers import outline_markers, person_markers
from recap_ros.ros.messages import transform_message
from recap_ros.ros.people_bodies import Bodies, edges, joint_state_message
from recap_ros.ros.people_messages import outline_cloud, polygon_message, position_values, tracks_of
from recap_ros.ros.perception_node import PerceptionNode, Tracks
from recap_ros.ros.publishers import QUEUE
from recap_ros.ros.settings import PeopleSettings, has_scale
from recap_ros.ros.status import box_text
from recap_ros.scene import Scene

ARMS = ("left_arm", "right_arm")


class PeopleNode(PerceptionNode[PeopleSettings]):
    """Tracks people, and outline models of the user's own."""

    def __init__(self) -> None:
        super().__init__("people_node", "people", PeopleSettings)
        self._arms = {name: self.create_publisher(PolygonStamped, f"people/{name}", QUEUE) for name in ARMS}
        self._outlines = self.create_publisher(PointCloud2, "people/outlines", QUEUE)
        self._joint_states = self.create_publisher(JointState, "people/joint_states", QUEUE)
        self._bodies, self._selector = Bodies(self), Selector()

    def make_pipeline(self, **options: Any) -> Pipeline:
        """A pipeline without objects."""
        return Pipeline([], self.settings.people, outlines=outline_names(self.settings.outlines), **options)

    def retune(self, pipeline: Pipeline) -> None:
        """Pass on people's height."""
        if pipeline.people_tracker is not None:
            pipeline.people_tracker.lifter.height = self.settings.person_height

    def publish(self, header: Header, scene: Scene, metric: bool) -> Tracks:
        """Publish the selected person's arms, and everyone's outlines, frames and joints. Angles need no scale."""
        tracks, required = tracks_of(scene), self.settings.require_scale
        posed = {track.id for track in tracks if metric and has_scale(track, required)}
        selected = self._selector.update(scene.people, scene.stamp, self.settings.target_person)
        for name, publisher in self._arms.items():
            outline = selected.outlines.get(name) if selected and selected.id in posed else None
            publisher.publish(polygon_message(header, outline))
        self._outlines.publish(outline_cloud(header, scene, posed))
        skeletons = {person.id: articulate(person) for person in scene.people if metric}
        poses = {item.id: self._place(header, item, skeletons[item.id]) for item in scene.people if item.id in posed}
        self._joint_states.publish(joint_state_message(header, skeletons))
        self._bodies.publish(header, self.frame, scene.people, skeletons)

        withheld = f"withheld: require_scale is {required}" if metric else "withheld: see /diagnostics"
        values: dict[str, dict[str, object]] = {
            track.id: {
                "index": index,
                "selected": track is selected,
                "score": track.score,
                "bbox": box_text(track.box),
                **({"scale": track.scale} if metric else {}),
                "pose": poses.get(track.id, "published" if track.id in posed else withheld),
                **(position_values(track) if isinstance(track, Person) and track.id in posed else {}),
                **({} if isinstance(track, Person) else {"model": track.model}),
            }
            for index, track in enumerate(tracks)
        }
        markers = {item.id: person_markers(item) for item in scene.people if item.id in posed}
        return Tracks(values, markers | {item.id: outline_markers(item) for item in scene.outlines if item.id in posed})

    def _place(self, header: Header, person: Person, skeleton: Skeleton) -> str:
        """Publish a person's description and frames, and say what became of the frames."""
        self._bodies.describe(person, self.prefix)
        frames = edges(person.id, skeleton, self.prefix, header.frame_id)
        if not frames:
            return "withheld: no link is seen"
        if self.settings.tf_mode == "root":
            # Every other link has a parent in the URDF, which a robot_state_publisher gives it.
            if "body" not in skeleton.links:
                return "withheld: tf_mode is root, and the hips or shoulders are not seen"
            frames = frames[:1]
        placed = self.publish_tf(header, [transform_message(header.stamp, *frame) for frame in frames])
        return "published" if placed else "withheld: see /diagnostics"

    def release(self, kept: Collection[str]) -> None:
        """Drop the topics of all other people."""
        self._bodies.release(kept)
