"""Wait for a drawer, then print its opening, its grip point and the selected person's hands.

With perception.launch.py running:

    python examples/wait_for_drawer.py [CATEGORY] [--ros-args -r __ns:=/left/recap -p use_sim_time:=true]

Points are metres in the image's frame. For the robot's frame, look up `<id>/grip` with tf2 at the status's stamp.
"""

from __future__ import annotations

import sys
from contextlib import suppress
from functools import partial
from typing import Any

import rclpy
from diagnostic_msgs.msg import DiagnosticArray
from rclpy.executors import ExternalShutdownException
from rclpy.node import Node
from rclpy.time import Time
from rclpy.utilities import remove_ros_args
from sensor_msgs.msg import JointState

TOPICS = {"objects/status": DiagnosticArray, "objects/joint_states": JointState, "people/status": DiagnosticArray}


class Client(Node):
    """Keeps the last message of each topic."""

    def __init__(self) -> None:
        super().__init__("wait_for_drawer", namespace="recap")
        self.max_age = self.declare_parameter("max_age", 0.5).value
        self.last: dict[str, Any] = {}
        for topic, kind in TOPICS.items():
            self.create_subscription(kind, topic, partial(self.last.__setitem__, topic), 1)

    def recent(self, topic: str) -> Any:
        """The topic's last message, unless its image is too old to act on."""
        if message := self.last.get(topic):
            age = (self.get_clock().now() - Time.from_msg(message.header.stamp)).nanoseconds / 1e9
            if abs(age) <= self.max_age:
                return message
        return None

    def tracked(self, topic: str) -> dict[str, dict[str, str]]:
        """The status values of each id that is tracked now. tf2 and old messages would also answer for lost ones."""
        tracks = message.status if (message := self.recent(topic)) else []
        return {
            track.name: {pair.key: pair.value for pair in track.values}
            for track in tracks
            if track.message == "tracked"
        }

    def report(self, category: str) -> list[str]:
        """What there is to say, once an object of the category can be grasped."""
        state = self.recent("objects/joint_states")
        joints = dict(zip(state.name, state.position, strict=True)) if state else {}
        for name, item in self.tracked("objects/status").items():
            openings = [f"{joint} is open by {joints[joint]:.3f}" for joint in joints if joint.startswith(f"{name}/")]
            if item["category"] == category and openings and "grip_point" in item:
                grip = f"grip at {item['grip_point']} (sigma {item['sigma']} m, scale from {item['scale']})"
                return [*openings, grip, *(self.hands() or ["no selected person's hand is in view"])]
        return []

    def hands(self) -> list[str]:
        """The selected person's palms."""
        return [
            f"{hand} of {name} at {person[hand]}"
            for name, person in self.tracked("people/status").items()
            for hand in ("left_hand", "right_hand")
            if person["selected"] == "true" and hand in person
        ]


def main() -> None:
    """Spin until there is something to print."""
    rclpy.init()
    category, client = [*remove_ros_args(sys.argv)[1:], "drawer"][0], Client()
    print(f"waiting for a {category}", flush=True)
    with suppress(KeyboardInterrupt, ExternalShutdownException):
        while not (lines := client.report(category)):
            rclpy.spin_once(client, timeout_sec=0.1)
        print("\n".join(lines))
    rclpy.try_shutdown()


if __name__ == "__main__":
    main()
