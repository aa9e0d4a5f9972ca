"""The route of `recap train` that starts from photos, a video or a bag."""

from __future__ import annotations

import argparse
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from recap_offline.annotation.sam import Prompt
from recap_offline.cli.inputs import add_input_arguments, open_inputs, positive, user_path
from recap_offline.label_free.own_object import Task, learn
from recap_offline.label_free.pictures import Pictures, select_pictures
from recap_offline.training.backdrops import backdrop_paths
from recap_offline.training.report import Report
from recap_offline.training.team import Team
from recap_ros.arrays import Array
from recap_ros.errors import RecapError
from recap_ros.geometry import boxes
from recap_ros.inference.runtime import Runtime
from recap_ros.objects.category import Category

MOST_JOINTS = 3
_LARGEST_FILE = 100_000
_FITTED = {"axis": (0, 0, 1), "limits": (0, 1), "rest": 0.5}
"""Stand-ins for what the fit finds."""


def _numbers(text: str, count: int) -> Array:
    try:
        values = np.array(text.replace(",", " ").split(), float)
        if len(values) == count and np.isfinite(values).all():
            return values
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"expected {count} numbers, got '{text}'")


def _box(text: str) -> Prompt:
    values = _numbers(text, 4)
    if values[2:].min() <= 0:
        raise argparse.ArgumentTypeError(f"the width and height must be positive, got '{text}'")
    return Prompt(boxes.from_xywh(values))


def _click(text: str) -> Prompt:
    return Prompt(on=_numbers(text, 2)[None])


def _joint(text: str) -> dict[str, str]:
    words = [word.strip() for word in text.split(":")]
    if len(words) != 3:
        raise argparse.ArgumentTypeError(f"expected NAME:TYPE:PART, as in hinge:revolute:lid, got '{text}'")
    return dict(zip(("name", "type", "child"), words, strict=True))


def add_arguments(group: argparse._ActionsContainer) -> None:
    """The options of this route."""
    add = group.add_argument
    text = "a joint, revolute or prismatic, and the part that it moves; may be repeated"
    add("--joint", type=_joint, action="append", default=[], metavar="NAME:TYPE:PART", help=text)
    add("--category", type=user_path, metavar="FILE", help="a category file that names the parts and joints instead")
    text = "the object closed, upright and from its front: an image file, or seconds into the recording"
    add("--closed", metavar="PICTURE", help=text)
    add("--open", action="append", default=[], metavar="PICTURE", help="likewise with a joint wide open; one per joint")
    prompt: dict[str, Any] = {"action": "append", "default": [], "dest": "prompts"}
    add(
        "--box",
        type=_box,
        metavar="X,Y,W,H",
        help="the object in the closed picture; a second, in the open one",
        **prompt,
    )
    add("--click", type=_click, metavar="X,Y", help="a pixel on the object, in place of a box", **prompt)
    add("--width", type=positive, metavar="METRES", help="the base's longest side (measured, if there is depth)")
    add_input_arguments(group)


def name_of(args: argparse.Namespace) -> str:
    """The name of the category to learn."""
    return _described(args)[0].name


def _described(args: argparse.Namespace) -> tuple[Category, float | None]:
    """The parts and joints that the user has named, and the width if it is given."""
    if bool(args.joint) == bool(args.category):
        raise RecapError("say what moves, with either --joint NAME:TYPE:PART or --category FILE")
    fields = _read_category(args.category) if args.category else {"joints": args.joint}
    name, width = args.name or fields.get("name"), args.width or fields.get("width")
    if not name:
        raise RecapError("name the object with --name")
    try:
        joints = [{key: joint[key] for key in ("name", "type", "child")} | _FITTED for joint in fields["joints"]]
    except (KeyError, TypeError) as error:
        raise RecapError(f"{args.category} needs `joints`, each with a name, a type and a child") from error
    if not 1 <= len(joints) <= MOST_JOINTS:
        raise RecapError(f"an object needs 1 to {MOST_JOINTS} joints to be learned from pictures, got {len(joints)}")
    if not isinstance(width or 1.0, int | float):
        raise RecapError(f"the width in {args.category} must be a number of metres, got '{width}'")
    parts = fields.get("parts", ["base", *(joint["child"] for joint in joints)])
    category = Category.from_dict({"name": name, "parts": parts, "joints": joints, "width": width or 1.0})
    if len(set(category.parts)) < len(category.parts) or len({joint.name for joint in category.joints}) < len(joints):
        raise RecapError("each part and each joint needs a name of its own; the part that stays is the base")
    return category, width


def _read_category(path: Path) -> dict[str, Any]:
    try:
        if path.stat().st_size > _LARGEST_FILE:
            raise RecapError(f"{path} is too large for a category file")
        fields = yaml.safe_load(path.read_bytes())
    except (OSError, yaml.YAMLError) as error:
        raise RecapError(f"cannot read the category file {path}: {' '.join(str(error).split())}") from error
    if not isinstance(fields, dict):
        raise RecapError(f"{path} is not a category file: it needs `name`, `parts` and `joints`")
    return fields


def _placed(prompts: list[Prompt], pictures: Pictures) -> dict[int, Prompt]:
    """The prompts by the picture that each marks, in its pixels."""
    placed = {}
    for prompt, index, zoom in zip(prompts, pictures.references, pictures.zooms, strict=False):
        size = np.array(pictures.frames[index].image.shape[1::-1])
        middle = prompt.on[0] if prompt.box is None else (prompt.box[:2] + prompt.box[2:]) / 2
        if not ((middle >= 0) & (middle * zoom < size)).all():
            width, height = np.round(size / zoom).astype(int)
            raise RecapError(f"a box or click lies outside its {width}x{height} picture; a box is X,Y,WIDTH,HEIGHT")
        placed[index] = Prompt(None if prompt.box is None else prompt.box * zoom, prompt.on * zoom)
    return placed


def train(args: argparse.Namespace, candidate: Path) -> Report:
    """Check the input, then learn the model and write it to `candidate`."""
    category, width = _described(args)
    if args.closed is None or len(args.open) != len(category.joints):
        raise RecapError("name the reference pictures: --closed, and one --open for each joint")
    if not 1 <= len(args.prompts) <= 1 + len(args.open):
        raise RecapError(
            "mark the object with --box or --click: in the closed picture, then in the open ones if you wish"
        )
    sources, calibration = open_inputs(args)
    if any(source.kind == "webcam" for source in sources):
        raise RecapError("training reads a recording, not a live camera; record a video or a bag first")
    pictures = select_pictures(sources, [args.closed, *args.open], calibration)
    closed, *opened = (pictures.frames[index].image for index in pictures.references)
    if any(np.array_equal(closed, image) for image in opened):
        raise RecapError("--closed and --open are the same picture")
    prompts = _placed(args.prompts, pictures)
    with Team.join().in_turn():
        backdrops = backdrop_paths(args.backdrops, args.work)
    runtime = Runtime(args.device, args.threads)
    return learn(
        Task(category, width, pictures, prompts, backdrops, args.work, runtime, args.effort, args.seed), candidate
    )
