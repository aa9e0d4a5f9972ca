"""A camera and a subscriber for nodes that run as processes. Nothing here depends on the machine's speed."""

import itertools
import time
from collections import defaultdict
from contextlib import ExitStack

import rclpy
from builtin_interfaces.msg import Time
from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import PolygonStamped
from rcl_interfaces.srv import SetParameters
from rclpy.executors import SingleThreadedExecutor
from rclpy.parameter import Parameter
from sensor_msgs.msg import CameraInfo, Image, JointState, PointCloud2
from std_msgs.msg import Header
from tf2_msgs.msg import TFMessage
from transforms3d.quaternions import quat2mat
from visualization_msgs.msg import MarkerArray

from recap_ros.geometry.transforms import rigid
from recap_ros.io.sources import open_source
from recap_ros.ros.messages import image_message, info_message, status_values
from recap_ros.ros.processes import node_command, running

PATIENCE = 120
RESEND = 1
FRAME = "test_optical_frame"
OUTPUTS = {
    "object_node": {"objects/status": DiagnosticArray, "objects/joint_states": JointState},
    "people_node": {
        "people/status": DiagnosticArray,
        "people/left_arm": PolygonStamped,
        "people/right_arm": PolygonStamped,
        "people/outlines": PointCloud2,
    },
    "replay_node": {},
}
OTHERS = {"/tf": TFMessage, "/diagnostics": DiagnosticArray, "objects/markers": MarkerArray}
STILL = next(shot for shot in open_source("demo").shots() if shot.index == 90).frame()
_numbers = itertools.count()


def xyz(point):
    return point.x, point.y, point.z


def matrix(edge):
    """A TransformStamped as parent_from_child."""
    rotation = edge.transform.rotation
    return rigid(quat2mat((rotation.w, *xyz(rotation))), xyz(edge.transform.translation))


class Rig(ExitStack):
    """A namespace of its own, with the camera at `<namespace>/cam`."""

    def __init__(self, folder):
        super().__init__()
        self.namespace = f"/rig{next(_numbers)}"
        self.node = rclpy.create_node("rig", namespace=self.namespace)
        self.callback(self.node.destroy_node)
        self.executor = SingleThreadedExecutor()
        self.executor.add_node(self.node)
        self.callback(self.executor.shutdown)
        self.folder, self.processes, self.outputs, self.received = folder, {}, [], defaultdict(list)
        self.start_tick = 300_000
        self.ticks = itertools.count(self.start_tick)
        for topic, kind in OTHERS.items():
            self.subscribe(topic, kind)

    def subscribe(self, topic, kind, qos=100):
        self.node.create_subscription(kind, topic, lambda message: self.received[topic].append(message), qos)

    def start(self, name, remaps=(), **parameters):
        if name == "object_node":
            parameters = {"objects": "laptop", **parameters}
        if name != "replay_node":
            parameters = {"camera_timeout": PATIENCE, **parameters}
        command = node_command(name, self.namespace, f"{self.namespace}/cam/image_raw", parameters)
        command += [word for rule in remaps for word in ("-r", rule)]
        with (self.folder / f"{self.namespace[1:]}_{name}.log").open("w") as log:
            self.processes[name] = self.enter_context(running(command, stdout=log, stderr=log))
        for topic, kind in OUTPUTS[name].items():
            self.subscribe(topic, kind)
            self.outputs.append(topic)
        return self.processes[name]

    def log(self, name):
        return (self.folder / f"{self.namespace[1:]}_{name}.log").read_text()

    def camera(self, qos=1, kind=Image, suffix="", info_qos=1):
        self.images = self.node.create_publisher(kind, f"cam/image_raw{suffix}", qos)
        self.infos = self.node.create_publisher(CameraInfo, "cam/camera_info", info_qos)

    def header(self, frame_id=FRAME):
        """The next stamp of a 30 Hz camera."""
        second, tick = divmod(next(self.ticks), 30)
        return Header(stamp=Time(sec=second, nanosec=tick * 10**9 // 30), frame_id=frame_id)

    def rewind(self):
        """Go back to before every stamp so far, as a looping bag does."""
        self.start_tick -= 3000
        self.ticks = itertools.count(self.start_tick)

    def wait(self, condition, again=lambda: None):
        """Spin until `condition()` is true and return it, doing `again` first and then now and again."""
        started, done = time.monotonic(), -RESEND
        while not (result := condition()):
            elapsed = time.monotonic() - started
            alive = all(process.poll() is None for process in self.processes.values())
            if not alive or elapsed > PATIENCE:
                raise AssertionError("\n".join(["the wait failed; the logs:", *map(self.log, self.processes)]))
            if elapsed - done >= RESEND:
                again()
                done = elapsed
            self.executor.spin_once(0.02)
        return result

    def find(self, topic, stamp):
        """The first message on a topic with this stamp, or None. A frame that was sent again has later ones."""
        for message in self.received[topic]:
            if (message.transforms[0] if topic == "/tf" else message).header.stamp == stamp:
                return message
        return None

    def send(self, image, info=None):
        """Publish a frame, and return by topic the outputs with its stamp."""

        def publish():
            if info is not None:
                self.infos.publish(info)
            self.images.publish(image)

        self.wait(lambda: all(self.find(topic, image.header.stamp) for topic in self.outputs), publish)
        return {topic: self.find(topic, image.header.stamp) for topic in self.outputs}

    def diagnosis(self, name, text, again=lambda: None):
        """Wait for a new report by this node that contains `text`."""
        reports = self.received["/diagnostics"]
        reports.clear()
        ours = f"{self.namespace[1:]}/{name}: perception"
        statuses = lambda: (status for report in reports for status in report.status if status.name == ours)  # noqa: E731
        return self.wait(lambda: next((status for status in statuses() if text in status.message), None), again)

    def edges(self, stamp):
        """What both nodes first put on /tf with this stamp, by child frame."""
        edges = (edge for message in reversed(self.received["/tf"]) for edge in message.transforms)
        return {edge.child_frame_id: edge for edge in edges if edge.header.stamp == stamp}

    def frame(self, name):
        """A frame of this rig's nodes, whose prefix is their namespace."""
        return f"{self.namespace[1:]}/{name}"


def send(rig, camera=STILL.camera, frame_id=FRAME):
    header = rig.header(frame_id)
    return rig.send(image_message(header, STILL.image), camera and info_message(header, camera))


def until(rig, condition, send=send):
    """Send frames until their outputs meet a condition."""
    deadline = time.monotonic() + PATIENCE
    while time.monotonic() < deadline:
        if condition(answer := send(rig)):
            return answer
    raise AssertionError(f"the last outputs were {answer}")


def has_joint(answer):
    return bool(answer["objects/joint_states"].name)


def call(rig, kind, service, **request):
    client = rig.node.create_client(kind, service)
    rig.wait(client.service_is_ready)
    future = client.call_async(kind.Request(**request))
    rig.wait(future.done)
    return future.result()


def set_parameter(rig, node, name, value):
    parameters = [Parameter(name, value=value).to_parameter_msg()]
    assert call(rig, SetParameters, f"{node}/set_parameters", parameters=parameters).results[0].successful


def posed(rig, send=send):
    """Send frames until the laptop is on /tf, and return the outputs and the edges of the next."""
    base = rig.frame("laptop_1/base")
    until(rig, lambda _: any(tf.transforms[0].child_frame_id == base for tf in rig.received["/tf"]), send)
    answer = until(rig, has_joint, send)
    stamp = answer["objects/status"].header.stamp
    rig.wait(lambda: base in rig.edges(stamp))
    return answer, rig.edges(stamp)


def values(answer, group="objects"):
    """The status values of the first track."""
    return status_values(answer[f"{group}/status"].status[0])
