"""The options that say how to read pictures, for the verbs that take `inputs`."""

from __future__ import annotations

import argparse
import math
from pathlib import Path

from recap_ros.errors import RecapError
from recap_ros.io.calibration import Calibration
from recap_ros.io.calibration_file import read_calibration
from recap_ros.io.sources import Source, open_source, with_depth_files


def positive(text: str) -> float:
    """An option's value that is a finite number over zero."""
    try:
        if 0 < (value := float(text)) < math.inf:
            return value
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"'{text}' is not a positive number")


def _intrinsics(text: str) -> Calibration:
    values = text.replace(",", " ").split()
    if len(values) != 4:
        raise argparse.ArgumentTypeError(f"expected four numbers FX,FY,CX,CY, got '{text}'")
    return Calibration.pinhole(*map(positive, values))


def user_path(text: str) -> Path:
    """An option's value that is a path, in which ~ is the home folder."""
    return Path(text).expanduser()


def add_input_arguments(parser: argparse._ActionsContainer) -> None:
    """Add the options for the calibration, the depth and a bag's topics to a parser or a group."""
    add = parser.add_argument
    camera = parser.add_mutually_exclusive_group().add_argument
    camera("--intrinsics", type=_intrinsics, metavar="FX,FY,CX,CY", help="a pinhole camera, in pixels")
    camera("--camera-info", type=user_path, metavar="FILE", help="a ROS or OpenCV calibration file")
    add("--image-topic", metavar="TOPIC", help="the camera, in a bag that has several")
    add("--depth-topic", metavar="TOPIC", help="a bag's depth, or none (default: the one registered to the camera)")
    add(
        "--depth", metavar="PATH", help="the images' registered depth: 16-bit PNG files of millimetres, named like them"
    )


def open_inputs(args: argparse.Namespace) -> tuple[list[Source], Calibration | None]:
    """The sources, and the calibration that replaces their own if one was given."""
    sources = [open_source(name, args.image_topic, args.depth_topic) for name in args.inputs]
    if args.depth:
        if len(sources) > 1:
            raise RecapError("--depth goes with one image or one folder of images")
        sources = [with_depth_files(sources[0], args.depth)]
    return sources, read_calibration(args.camera_info) if args.camera_info else args.intrinsics
