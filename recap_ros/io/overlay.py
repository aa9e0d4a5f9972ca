"""A scene drawn over its image. The markers for RViz use the same colours and shapes."""

from __future__ import annotations

import cv2
import numpy as np

from recap_ros.arrays import Array, Image
from recap_ros.geometry.camera import Camera
from recap_ros.geometry.kinematics import BOX_EDGES
from recap_ros.io.canvas import INK, WHITE, Canvas, Colour
from recap_ros.io.records import joint_text
from recap_ros.objects.result import ArticulatedObject, Joint
from recap_ros.people.result import BONES, Person
from recap_ros.scene import Scene

AXIS_COLOUR: Colour = (255, 64, 96)
CURVE_COLOUR: Colour = (70, 230, 240)
OUTLINE_COLOURS: dict[str, Colour] = {
    "left_arm": (40, 230, 150),
    "right_arm": (240, 110, 255),
    "left_leg": (170, 230, 60),
    "right_leg": (150, 130, 255),
    "torso": (255, 220, 110),
}

_PART_COLOURS: tuple[Colour, ...] = ((50, 175, 255), (255, 180, 40), (170, 230, 60))
_PART_OPACITY = 0.2
_OUTLINE_OPACITY = 0.35
_AXIS_OVERHANG = 1.3
_NEAR = 0.02
_LINE_SAMPLES = 8


def part_colour(index: int) -> Colour:
    """The colour of an object's part; 0 is the base."""
    return _PART_COLOURS[index % len(_PART_COLOURS)]


def axis_ends(item: ArticulatedObject, joint: Joint) -> Array:
    """The (2, 3) ends of a joint's axis, a little longer than the part that it moves."""
    child = next(part for part in item.parts if part.name == joint.child)
    length = np.ptp(child.corners @ joint.axis) * _AXIS_OVERHANG
    return joint.origin + np.outer((-length / 2, length / 2), joint.axis)


def bones(person: Person) -> list[tuple[str, str]]:
    """The bones of which both ends are seen."""
    return [bone for bone in BONES if all(name in person.keypoints for name in bone)]


def draw_scene(image: Image, scene: Scene, readings: bool = True) -> Image:
    """A copy of the image with the scene on it. Without `readings`, labels leave out the joints' positions."""
    canvas = Canvas(image)
    for item in scene.objects:
        _draw_object(canvas, item, scene.camera)
    for person in scene.people:
        _draw_person(canvas, person)
    for outline in scene.outlines:
        for span in outline.curves:
            canvas.lines(outline.pixels[None, span.start : span.stop], CURVE_COLOUR, 2, span.closed)
        canvas.label(outline.id, _top(outline.box), CURVE_COLOUR)
    for item in scene.objects:
        text = " · ".join([item.id, *(joint_text(joint) for joint in item.joints if readings)])
        canvas.label(text, _top(item.box), part_colour(1))
    for person in scene.people:
        canvas.label(person.id, _top(person.box), OUTLINE_COLOURS["left_arm"], widest=person.box[2] - person.box[0])
    return canvas.image


def _top(box: Array) -> Array:
    return np.array([(box[0] + box[2]) / 2, box[1]])


def _project(segments: Array, camera: Camera) -> Array:
    """Segments (N, 2, 3) as paths (M, samples, 2), which a lens bends. Those that reach behind it are left out."""
    segments = segments[(segments[..., 2] > _NEAR).all(1)]
    return camera.project(np.linspace(segments[:, 0], segments[:, 1], _LINE_SAMPLES if camera.distorted else 2, axis=1))


def _draw_object(canvas: Canvas, item: ArticulatedObject, camera: Camera) -> None:
    for index, part in enumerate(item.parts):
        edges = _project(part.corners[BOX_EDGES], camera)
        if len(edges):
            hull = cv2.convexHull(edges.reshape(-1, 2).astype(np.float32))[:, 0]
            canvas.fill(hull, part_colour(index), _PART_OPACITY)
            canvas.lines(edges, part_colour(index))
            canvas.lines(hull[None], part_colour(index), 2, closed=True)
    for joint in item.joints:
        for axis in _project(axis_ends(item, joint)[None], camera):
            canvas.lines(axis[None], INK, 3)
            canvas.lines(axis[None], AXIS_COLOUR, 2)
            _draw_arrow_head(canvas, axis)
    if item.grip and item.grip.camera_from_grip[2, 3] > _NEAR:
        canvas.dot(camera.project(item.grip.camera_from_grip[:3, 3]), WHITE, 3)


def _draw_arrow_head(canvas: Canvas, path: Array) -> None:
    along = (path[-1] - path[0]) * 0.06
    across = along[::-1] * (0.45, -0.45)
    canvas.fill(path[-1] + np.array([along * 0.7, across - along * 0.3, -across - along * 0.3]), AXIS_COLOUR, 1)


def _draw_person(canvas: Canvas, person: Person) -> None:
    for name, outline in person.outlines.items():
        canvas.fill(outline.pixels, OUTLINE_COLOURS[name], _OUTLINE_OPACITY)
        canvas.lines(outline.pixels[None], OUTLINE_COLOURS[name], 2, closed=True)
    skeleton = np.array([[person.keypoints[name].pixel for name in bone] for bone in bones(person)])
    canvas.lines(skeleton, WHITE)
    for pixel in np.unique(skeleton.reshape(-1, 2), axis=0):
        canvas.dot(pixel, WHITE, 2.5)
