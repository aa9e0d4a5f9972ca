"""Reading a URDF: its visuals, gathered into a base and the parts that move on it."""

from __future__ import annotations

import os
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import unquote
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

import numpy as np
import trimesh
from scipy.spatial.transform import Rotation

from recap_offline.synthetic.mesh_files import as_surface, read_mesh, shrunk
from recap_offline.synthetic.render import Surface
from recap_offline.synthetic.textures import flat
from recap_ros.arrays import Array, Image
from recap_ros.errors import RecapError
from recap_ros.geometry.kinematics import JointType
from recap_ros.geometry.transforms import rigid, rotation_matrix
from recap_ros.io.images import read_image

MAX_URDF_BYTES = 10 * 2**20
_MOVING: dict[str, JointType] = {"revolute": "revolute", "prismatic": "prismatic"}
_STILL = ("fixed", "continuous", "floating", "planar")
_UNPAINTED = flat((180, 180, 180))


@dataclass(frozen=True, eq=False)
class MovingPart:
    """The link `name`, and all that is fixed to it, on a joint. All is in the root's frame, with the joint at 0."""

    name: str
    joint: str
    type: JointType
    origin: Array
    axis: Array
    limits: tuple[float, float]
    surfaces: list[Surface] = field(default_factory=list)

    def motion(self, value: float) -> Array:
        """The transform that takes the part from the joint's 0 to this value."""
        if self.type == "prismatic":
            return rigid(None, self.axis * value)
        turn = rotation_matrix(self.axis * value)
        return rigid(turn, self.origin - turn @ self.origin)


@dataclass(frozen=True, eq=False)
class Urdf:
    """A robot's `name`, its `base` and moving `parts`, and the joints that could move but are `held` still."""

    name: str
    base: list[Surface]
    parts: list[MovingPart]
    held: list[str]


def read_urdf(path: Path, joints: Collection[str] | None = None) -> Urdf:
    """Read a URDF in which these `joints` move; by default every revolute and prismatic one."""
    try:
        if path.stat().st_size > MAX_URDF_BYTES:
            raise RecapError(f"it is over the limit of {MAX_URDF_BYTES // 2**20} MB")
        robot = ElementTree.fromstring(path.read_bytes())
        if robot.tag != "robot":
            raise RecapError(f"it holds <{robot.tag}>, not <robot>")
        if any("xacro" in element.tag or "${" in str(element.attrib) for element in robot.iter()):
            raise RecapError("it has xacro macros; expand them first: xacro FILE > object.urdf")
        return _assemble(robot, path.absolute(), joints)
    except (OSError, ElementTree.ParseError, LookupError, ValueError, RecapError) as error:
        raise RecapError(f"cannot use {path}: {getattr(error, 'strerror', None) or error}") from error


def _assemble(robot: Element, path: Path, chosen: Collection[str] | None) -> Urdf:
    links, joints = _by_name(robot, "link"), _by_name(robot, "joint")
    movable = [name for name, joint in joints.items() if joint.get("type") in _MOVING]
    if unknown := set(chosen or ()) - set(movable):
        raise RecapError(f"it has no revolute or prismatic joint '{min(unknown)}', only: {', '.join(movable)}")
    root, children = _tree(links, joints)
    materials = {x.get("name"): x for x in reversed(list(robot.iter("material"))) if len(x)}
    urdf = Urdf(robot.get("name") or path.stem, [], [], [])
    pending: list[tuple[str, Array, MovingPart | None]] = [(root, np.eye(4), None)]
    while pending:
        link, root_from_link, owner = pending.pop()
        for visual in links[link].findall("visual"):
            (owner.surfaces if owner else urdf.base).extend(_surfaces(visual, root_from_link, materials, path))
        for name, child in children[link]:
            frame = root_from_link @ _origin(joints[name])
            part = _moving_part(joints[name], child, frame) if name in movable else None
            if part and (chosen is None or name in chosen) and part.limits[0] < part.limits[1]:
                if owner:
                    raise RecapError(f"'{name}' rides on the moving '{owner.joint}'; choose one of them with --moving")
                urdf.parts.append(part)
                pending.append((child, frame, part))
                continue
            if part:
                frame = part.motion(float(np.clip(0, *part.limits))) @ frame
            if joints[name].get("type") != "fixed":
                urdf.held.append(name)
            pending.append((child, frame, owner))
    if not urdf.parts:
        raise RecapError("nothing moves: it needs a revolute or prismatic joint with a lower and an upper limit")
    for name, surfaces in ((root, urdf.base), *((part.name, part.surfaces) for part in urdf.parts)):
        if not surfaces:
            raise RecapError(f"the link '{name}', with all that is fixed to it, has no <visual>")
    urdf.parts.sort(key=lambda part: movable.index(part.joint))
    return urdf


def _by_name(robot: Element, tag: str) -> dict[str, Element]:
    elements: dict[str, Element] = {}
    for element in robot.findall(tag):
        if elements.setdefault(_attribute(element, "name"), element) is not element:
            raise RecapError(f"two {tag}s are named '{element.get('name')}'")
    return elements


def _tree(links: dict[str, Element], joints: dict[str, Element]) -> tuple[str, dict[str, list[tuple[str, str]]]]:
    """The root link, and for each link its joints with their child links."""
    children: dict[str, list[tuple[str, str]]] = {name: [] for name in links}
    roots = dict.fromkeys(links)
    for name, joint in joints.items():
        if joint.get("type") not in (*_MOVING, *_STILL):
            raise RecapError(f"the joint '{name}' has the unknown type '{joint.get('type')}'")
        parent, child = (_attribute(_child(joint, end), "link") for end in ("parent", "child"))
        if missing := [link for link in (parent, child) if link not in links]:
            raise RecapError(f"the joint '{name}' names the link '{missing[0]}', which is not there")
        if child not in roots:
            raise RecapError(f"the link '{child}' is the child of two joints")
        del roots[child]
        children[parent].append((name, child))
    reached = list(roots)
    for link in reached:
        reached += [child for _, child in children[link]]
    if len(roots) != 1 or len(reached) != len(links):
        raise RecapError(f"its links are not one tree (links with no parent: {', '.join(roots) or 'none'})")
    return reached[0], children


def _moving_part(joint: Element, child: str, frame: Array) -> MovingPart:
    name, limit = _attribute(joint, "name"), _child(joint, "limit")
    axis = frame[:3, :3] @ _numbers(joint.find("axis"), "xyz", (1, 0, 0))
    lower, upper = (float(_numbers(limit, end, (0,))[0]) for end in ("lower", "upper"))
    if not axis.any() or lower > upper:
        raise RecapError(f"the joint '{name}' needs an axis that is not zero, and its lower limit below its upper")
    kind = _MOVING[_attribute(joint, "type")]
    return MovingPart(child, name, kind, frame[:3, 3], axis / np.linalg.norm(axis), (lower, upper))


def _surfaces(visual: Element, frame: Array, materials: dict[str | None, Element], path: Path) -> list[Surface]:
    shape, scale = _child(_child(visual, "geometry"), "*"), np.ones(3)
    match shape.tag:
        case "mesh":
            pieces = read_mesh(_find_file(_attribute(shape, "filename"), path))
            scale = _numbers(shape, "scale", (1, 1, 1))
        case "box":
            pieces = [trimesh.creation.box(_lengths(shape, "size", 3))]
        case "cylinder":
            pieces = [trimesh.creation.cylinder(*_lengths(shape, "radius"), *_lengths(shape, "length"))]
        case "sphere":
            pieces = [trimesh.creation.icosphere(2, *_lengths(shape, "radius"))]
        case "capsule":
            pieces = [trimesh.creation.capsule(_lengths(shape, "length")[0], _lengths(shape, "radius")[0], (12, 12))]
        case _:
            raise RecapError(f"the geometry <{shape.tag}> is unknown")
    if not scale.all():
        raise RecapError(f"the mesh {shape.get('filename')} has a scale of zero")
    material = visual.find("material")
    paint = _paint(material if material is None or len(material) else materials.get(material.get("name")), path)
    return [as_surface(piece, frame @ _origin(visual) @ rigid(np.diag(scale)), paint) for piece in pieces]


def _paint(material: Element | None, path: Path) -> Image:
    if material is None:
        return _UNPAINTED
    if (texture := material.find("texture")) is not None and texture.get("filename"):
        return shrunk(read_image(_find_file(_attribute(texture, "filename"), path)))
    return flat(np.round(255 * _numbers(material.find("color"), "rgba", (0.7, 0.7, 0.7, 1))[:3]))


def _find_file(name: str, urdf: Path) -> Path:
    scheme, _, rest = name.replace("\\", "/").rpartition("://")
    folders, advice = [urdf.parent], ""
    if scheme in ("package", "model"):
        package, _, rest = rest.partition("/")
        folders = list(_package_folders(package, urdf))
        advice = "; source the package's workspace, or add the folder that holds it to ROS_PACKAGE_PATH"
    for candidate in (folder / spelling for folder in folders for spelling in (rest, unquote(rest))):
        if candidate.is_file():
            return candidate
    raise RecapError(f"the file {name} is missing{advice}")


def _package_folders(package: str, urdf: Path) -> Iterator[Path]:
    """Where a package may be: around the URDF, in a sourced workspace, or beside a folder that holds the URDF."""
    for folder in urdf.parents:
        manifest = folder / "package.xml"
        if manifest.is_file() and ElementTree.parse(manifest).findtext("name", "").strip() == package:
            yield folder
    for variable, inside in (("AMENT_PREFIX_PATH", "share"), ("ROS_PACKAGE_PATH", "")):
        prefixes = os.environ.get(variable, "").split(os.pathsep)
        yield from (Path(prefix, inside, package) for prefix in prefixes if prefix)
    yield from (folder / package for folder in urdf.parents)


def _origin(element: Element) -> Array:
    origin = element.find("origin")
    turn = Rotation.from_euler("xyz", _numbers(origin, "rpy", (0, 0, 0)))
    return rigid(turn.as_matrix(), _numbers(origin, "xyz", (0, 0, 0)))


def _child(element: Element, tag: str) -> Element:
    if (child := element.find(tag)) is None:
        named = f" '{element.get('name')}'" if element.get("name") else ""
        raise RecapError(f"<{element.tag}>{named} has no {'content' if tag == '*' else f'<{tag}>'}")
    return child


def _attribute(element: Element, name: str) -> str:
    if not (value := element.get(name, "").strip()):
        raise RecapError(f"a <{element.tag}> has no {name}")
    return value


def _numbers(element: Element | None, name: str, default: tuple[float, ...]) -> Array:
    if element is None or name not in element.attrib:
        return np.array(default, float)
    try:
        return np.asarray_chkfinite(element.attrib[name].split(), float).reshape(len(default))
    except ValueError as error:
        raise RecapError(f'<{element.tag} {name}="{element.get(name)}"> needs {len(default)} number(s)') from error


def _lengths(shape: Element, name: str, count: int = 1) -> Array:
    if (lengths := _numbers(shape, name, (0,) * count)).min() <= 0:
        raise RecapError(f"a <{shape.tag}> needs a positive {name}")
    return lengths
