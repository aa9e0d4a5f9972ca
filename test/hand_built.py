"""Scenes and files with known contents, for the code that translates them."""

from dataclasses import replace

import numpy as np
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_typestore

from recap_offline.synthetic.mesh import slab
from recap_offline.synthetic.render import Light, Material, Surface, render
from recap_offline.synthetic.textures import flat
from recap_ros.geometry.camera import Camera
from recap_ros.geometry.transforms import apply, rigid, rotation_matrix
from recap_ros.io.videos import VideoWriter
from recap_ros.objects.result import ArticulatedObject, Joint, Part
from recap_ros.outlines.result import Span, TrackedOutline
from recap_ros.people.result import Keypoint, Outline, Person
from recap_ros.scene import Scene

CAMERA = Camera(640, 480, 500.0, 500.0, 319.5, 239.5)
CAMERA_FROM_BASE = rigid([[0, 1, 0], [0, 0, -1], [-1, 0, 0]], (-0.2, 0.2, 1.0))
"""Upright and facing the camera."""


def laptop(angle=2.0, name="laptop_1", scale="prior"):
    lid = CAMERA_FROM_BASE @ rigid(rotation_matrix((0, -angle, 0)), (-0.11, 0, 0.01))
    parts = (
        Part("base", CAMERA_FROM_BASE, np.array([0.22, 0.32, 0.02]), np.zeros(3)),
        Part("lid", lid, np.array([0.22, 0.32, 0.01]), np.array([0.11, 0, 0.005])),
    )
    axis = apply(CAMERA_FROM_BASE, np.array([0, -1.0, 0])) - CAMERA_FROM_BASE[:3, 3]
    hinge = Joint("hinge", "revolute", "base", "lid", np.float32(angle), 0, axis, lid[:3, 3])
    return ArticulatedObject(name, "laptop", np.float32(0.9), np.array([120.0, 230, 310, 360]), scale, parts, (hinge,))


def drawer(opening=0.125):
    item = laptop(name="drawer_1")
    return replace(item, joints=(replace(item.joints[0], name="slide", type="prismatic", position=opening),))


def person(name="kqzra", distance=2.0):
    """Only the left arm is seen: an ellipse around pixel (500, 200)."""
    turn = np.linspace(0, 2 * np.pi, 29, endpoint=False)
    pixels = np.stack([500 + 20 * np.cos(turn), 200 + 80 * np.sin(turn)], -1)
    arm = Outline(pixels, (CAMERA.rays(pixels) * distance).astype(np.float32), 0.8)
    joints = {"left_shoulder": np.array([490.0, 130]), "left_elbow": np.array([490.0, 200])}
    keypoints = {joint: Keypoint(pixel, CAMERA.rays(pixel) * distance, 0.75) for joint, pixel in joints.items()}
    return Person(name, 0.94, np.array([400.0, 40, 560, 440]), distance, keypoints, {"left_arm": arm})


def ear(scale="configured"):
    """A closed triangle and an open line."""
    pixels = np.array([[40.0, 60], [90, 60], [90, 120], [40, 140], [90, 140]])
    points = CAMERA.rays(pixels) * (np.nan if scale == "none" else 0.5)
    curves = Span("rim", 0, 3, closed=True), Span("lobe", 3, 5, closed=False)
    return TrackedOutline("ear_1", "ear", 0.8, np.array([40.0, 60, 90, 140]), pixels, points, scale, curves)


def scene():
    return Scene(1.5, CAMERA, (laptop(),), (person(),))


def picture(width=64, height=48):
    """Smooth, and different in each channel and corner."""
    v, u = np.mgrid[:height, :width]
    return np.dstack([40 + 200 * u / width, 40 + 160 * v / height, 200 - 160 * u / width]).astype(np.uint8)


def mosaic(rgb, pattern):
    raw = np.zeros(rgb.shape[:2], np.uint8)
    for place, colour in enumerate(pattern):
        raw[place // 2 :: 2, place % 2 :: 2] = rgb[place // 2 :: 2, place % 2 :: 2, "rgb".index(colour)]
    return raw


def packed_yuv(rgb, order):
    matrix = np.array([[65.481, 128.553, 24.966], [-37.797, -74.203, 112.0], [112.0, -93.786, -18.214]])
    y, u, v = np.moveaxis(rgb / 255 @ matrix.T + (16, 128, 128), -1, 0)
    planes = {"y": y[:, ::2], "Y": y[:, 1::2], "u": u[:, ::2], "v": v[:, ::2]}
    return np.dstack([planes[name] for name in order]).round().astype(np.uint8)


def write_video(path, images, fps=30):
    writer = VideoWriter(path)
    for index, image in enumerate(images):
        writer.write(image, index / fps)
    writer.close()
    return path


def write_bag(path, images, camera=None, frames=(), delays=()):
    """`images` maps topics to lists of (encoding, array), or None for a lost frame. A .bag is ROS 1's.

    `camera` goes on /cam/camera_info. By topic, `frames` replaces the frame id and `delays` records seconds late.
    """
    ros1 = path.suffix == ".bag"
    store = get_typestore(Stores.ROS1_NOETIC if ros1 else Stores.ROS2_HUMBLE)
    serialize = store.serialize_ros1 if ros1 else store.serialize_cdr

    def make(name, *fields):
        return store.types[name.replace("/", "/msg/")](*fields)

    def header(index, topic=""):
        stamp = make("builtin_interfaces/Time", 100 + index // 20, index % 20 * 50_000_000)
        return make("std_msgs/Header", *([index] if ros1 else []), stamp, dict(frames).get(topic, "cam"))

    def image(header, kind, data):
        return make("sensor_msgs/Image", header, *data.shape[:2], kind, 0, data[0].nbytes, data.view("u1").ravel())

    topics = {
        topic: {index: image(header(index, topic), *item) for index, item in enumerate(items) if item}
        for topic, items in images.items()
    }
    if camera:
        matrices = np.zeros(5), camera.matrix.ravel(), np.eye(3).ravel(), np.zeros(12)
        rest = "plumb_bob", *matrices, 0, 0, make("sensor_msgs/RegionOfInterest", 0, 0, 0, 0, False)
        topics["/cam/camera_info"] = {0: make("sensor_msgs/CameraInfo", header(0), camera.height, camera.width, *rest)}
    with rosbag1.Writer(path) if ros1 else rosbag2.Writer(path, version=9) as bag:
        for order, (topic, messages) in enumerate(topics.items()):
            connection = bag.add_connection(topic, next(iter(messages.values())).__msgtype__, typestore=store)
            for index, message in messages.items():
                recorded = round(1e9 * (1 + index / 20 + dict(delays).get(topic, 0))) + order
                bag.write(connection, recorded, serialize(message, message.__msgtype__))
    return path


def depth_of(item, camera):
    """The depth image, in metres, of an object's boxes; zero elsewhere."""
    surfaces = [
        Surface(mesh.moved(part.camera_from_part @ rigid(None, part.centre)), Material(flat((0, 0, 0))))
        for part in item.parts
        for mesh in slab(part.size)
    ]
    return render(surfaces, [Light(np.ones(3), np.ones(3), 1, 1)], camera, np.eye(4), flat((0, 0, 0))).depth
