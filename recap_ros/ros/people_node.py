"""people_node: images in, outlines out."""

from __future__ import annotations

from typing import Any

from geometry_msgs.msg import PolygonStamped
from sensor_msgs.msg import PointCloud2
from std_msgs.msg import Header

from recap_ros.pipeline import Pipeline
from recap_ros.ros.markers import person_markers
from recap_ros.ros.people_messages import outline_cloud, polygon_message, select_person
from recap_ros.ros.perception_node import QUEUE, PerceptionNode, Tracks
from recap_ros.ros.settings import PeopleSettings
from recap_ros.ros.status import box_text
from recap_ros.scene import Scene

ARMS = ("left_arm", "right_arm")


class PeopleNode(PerceptionNode[PeopleSettings]):
    """Tracks people."""

    def __init__(self) -> None:
        super().__init__("people_node", "people", PeopleSettings)
        self._arms = {name: self.create_publisher(PolygonStamped, f"people/{name}", QUEUE) for name in ARMS}
        self._outlines = self.create_publisher(PointCloud2, "people/outlines", QUEUE)
        self._selected = ""

    def make_pipeline(self, **options: Any) -> Pipeline:
        """A pipeline without objects."""
        return Pipeline([], True, **options)

    def publish(self, header: Header, scene: Scene, metric: bool) -> Tracks:
        """Publish the selected person's arms and everyone's outlines."""
        selected = select_person(scene.people, self.settings.target_person, self._selected)
        if selected:
            self._selected = selected.id
        for name, publisher in self._arms.items():
            publisher.publish(polygon_message(header, selected.outlines.get(name) if selected and metric else None))
        self._outlines.publish(outline_cloud(header, scene.people, metric))
        values: dict[str, dict[str, object]] = {
            person.id: {
                "index": index,
                "selected": person is selected,
                "score": person.score,
                "bbox": box_text(person.box),
                **({"distance": person.distance, "scale": "prior"} if metric else {}),
            }
            for index, person in enumerate(scene.people)
        }
        return Tracks(values, {person.id: person_markers(person) for person in scene.people if metric})
