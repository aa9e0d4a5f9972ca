"""object_node: images in, part frames and joint states out."""

from __future__ import annotations

from typing import Any

from sensor_msgs.msg import JointState
from std_msgs.msg import Header
from tf2_msgs.msg import TFMessage

from recap_ros.inference.model_file import available
from recap_ros.options import parse_names
from recap_ros.pipeline import Pipeline
from recap_ros.ros.markers import object_markers
from recap_ros.ros.object_messages import frame_prefix, has_scale, joint_state_message, tf_message
from recap_ros.ros.parameters import Rule, given_names
from recap_ros.ros.perception_node import QUEUE, PerceptionNode, Tracks
from recap_ros.ros.settings import SIZE, SIZE_PREFIX, ObjectSettings
from recap_ros.ros.status import box_text
from recap_ros.scene import Scene

_TF_QUEUE = 100


class ObjectNode(PerceptionNode[ObjectSettings]):
    """Tracks articulated objects."""

    reads_depth = True

    def __init__(self) -> None:
        super().__init__("object_node", "objects", ObjectSettings)
        self._tf = self.create_publisher(TFMessage, "/tf", _TF_QUEUE)
        self._joint_states = self.create_publisher(JointState, "objects/joint_states", QUEUE)

    def more_rules(self) -> dict[str, Rule]:
        """A size for each model on the search path, and for any other that the user gave one."""
        names = [SIZE_PREFIX + name for name in available("object")]
        return dict.fromkeys([*names, *(name for name in given_names(self) if name.startswith(SIZE_PREFIX))], SIZE)

    def make_pipeline(self, **options: Any) -> Pipeline:
        """A pipeline without people."""
        sizes = {
            name.removeprefix(SIZE_PREFIX): width
            for name, width in vars(self.settings).items()
            if name.startswith(SIZE_PREFIX) and width
        }
        return Pipeline(parse_names(self.settings.objects), False, sizes=sizes, **options)

    def publish(self, header: Header, scene: Scene, metric: bool) -> Tracks:
        """Publish /tf and the joint states."""
        required = self.settings.require_scale
        measured = scene.objects if metric else ()
        posed = [item for item in measured if has_scale(item, required)]
        if posed:
            self._tf.publish(tf_message(header, posed, frame_prefix(self.settings.frame_prefix, self.get_namespace())))
        self._joint_states.publish(joint_state_message(header, measured, required))
        withheld = f"withheld: require_scale is {required}" if metric else "withheld: see /diagnostics"
        values: dict[str, dict[str, object]] = {
            item.id: {
                "category": item.category,
                "score": item.score,
                "bbox": box_text(item.box),
                "scale": item.scale,
                "pose": "published" if item in posed else withheld,
            }
            for item in scene.objects
        }
        return Tracks(values, {item.id: object_markers(item) for item in posed})
