"""Say what is wrong with the install, the models or the camera topics, and the fix. It never uses the internet."""

from __future__ import annotations

import argparse
import importlib
import os
import platform
import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from importlib import metadata
from itertools import islice

# Anything that needs a library is imported where it is used: this verb must run when the install is broken.
from recap_ros.errors import RecapError

Findings = Iterator[tuple[str, str]]
"""Lines, each with its level: `ok`, `note` or `fault`."""

_MODULES = {"opencv-python-headless": "cv2", "pillow": "PIL", "pyyaml": "yaml"}
_REINSTALL = "run `make setup`, or install the package again with pip"
_ROS = ("rclpy", "diagnostic_msgs.msg", "sensor_msgs.msg", "tf2_msgs.msg", "visualization_msgs.msg")
_OPTIONAL_ROS = {
    "launch_ros": ("ros2 launch", "launch-ros"),
    "tf2_ros": ("fixed_frame", "tf2-ros-py"),
    "vision_msgs.msg": ("objects/detections", "vision-msgs"),
    "hri_msgs.msg": ("REP-155's hri_msgs topics", "hri-msgs"),
}
_SAMPLE_FRAME = 90


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """The options of `recap doctor`."""
    add = parser.add_argument
    add("--image", default="", metavar="TOPIC", help="the colour topic (default: the only one, or /camera/image_raw)")
    add("--camera-info", default="", metavar="TOPIC", help="its calibration (default: the image's sibling)")
    add("--depth", default="", metavar="TOPIC", help="its registered depth")
    add("--fixed-frame", default="", metavar="FRAME", help="a frame in which TF must place the camera")
    add("--timeout", type=float, default=5.0, metavar="SECONDS", help="how long to listen (default: %(default)s)")
    add("--device", default="cpu", help="cpu, cuda or cuda:N (default: %(default)s)")
    add("--only", choices=("install", "models", "ros"), help="make just these checks")


def _import_fault(module: str) -> str:
    """Why a module cannot be imported; empty if it can. One built for another NumPy raises all sorts of errors."""
    try:
        importlib.import_module(module)
    except Exception as error:
        return " ".join(str(error).split())[:200] or type(error).__name__
    return ""


def _release(version: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", version)[:3]]


def _install(args: argparse.Namespace) -> Findings:
    yield "ok", f"Python {platform.python_version()} on {platform.machine()}: {sys.executable}"
    try:
        needed = [re.fullmatch(r"([\w-]+)>=([\d.]+)(?:a\d+)?", line) for line in metadata.requires("recap_ros") or ()]
    except metadata.PackageNotFoundError:
        raise RecapError(f"recap_ros is not installed for this Python; {_REINSTALL}") from None
    good = []
    for name, oldest in (match.groups() for match in needed if match):
        version = ""
        # A library of the system's may go by another name, or have no record.
        with suppress(metadata.PackageNotFoundError):
            version = metadata.version(name)
        if fault := _import_fault(_MODULES.get(name, name)):
            yield "fault", f"{name} cannot be imported ({fault}); {_REINSTALL}"
        elif version and _release(version) < _release(oldest):
            yield "fault", f"{name} is {version}, but {oldest} or later is needed; {_REINSTALL}"
        else:
            good.append(f"{name} {version}".strip())
    yield "ok", ", ".join(good)


def _model_files() -> Findings:
    from recap_ros.inference.model_file import SUFFIX, read_metadata, read_model, search_path

    found: dict[str, str] = {}
    for folder in search_path():
        if not folder.is_dir():
            yield "fault", f"{folder} is no folder; correct RECAP_MODEL_PATH"
        for path in sorted(folder.glob(f"[!.]*{SUFFIX}")):
            try:
                if kind := read_metadata(path).get("kind"):
                    read_model(path, kind)
                    if found.setdefault(path.stem, str(path)) != str(path):
                        yield "note", f"{found[path.stem]} is used in place of {path}"
            except RecapError as error:
                yield "fault", f"{error}; copy it again, or remove it"
    yield "ok", f"models: {', '.join(sorted(found))}"


def _models(args: argparse.Namespace) -> Findings:
    from huggingface_hub import try_to_load_from_cache

    from recap_ros.inference.tokens import ENCODER, REVISION
    from recap_ros.io.records import scene_text
    from recap_ros.io.sources import DEMO, open_source
    from recap_ros.pipeline import Pipeline

    findings = list(_model_files())
    yield from findings
    cached = try_to_load_from_cache(ENCODER, "model.safetensors", revision=REVISION)
    if not os.environ.get("RECAP_ENCODER") and not isinstance(cached, str):
        raise RecapError(f"{ENCODER} has not been fetched; run `recap run demo` once online, or set RECAP_ENCODER")
    if all(level != "fault" for level, _ in findings):
        shot = next(islice(open_source(DEMO).shots(), _SAMPLE_FRAME, None))
        scene = Pipeline(device=args.device, threads=1).process(shot.frame())
        if not (scene.objects and scene.people):
            raise RecapError(f"the embedded clip shows a laptop and a person, but gave: {scene_text(scene)}")
        yield "ok", f"on {args.device}, the embedded clip gives {scene_text(scene)}"


def _ros(args: argparse.Namespace) -> Findings:
    topics = {"image": args.image, "camera_info": args.camera_info, "depth": args.depth}
    distro = os.environ.get("ROS_DISTRO")
    for module in _ROS:
        if fault := _import_fault(module):
            level = "fault" if distro or any(topics.values()) else "note"
            yield level, f"the nodes cannot run ({fault}); source ROS 2 and run rosdep, or run `make setup`"
            return
    yield "ok", f"ROS 2 {distro or 'from wheels'}, domain {os.environ.get('ROS_DOMAIN_ID') or 0}"
    for module, (use, package) in _OPTIONAL_ROS.items():
        if _import_fault(module):
            fix = f"sudo apt install ros-{distro}-{package}" if distro else "it comes with a ROS 2 distribution"
            yield "note", f"no {use} without {module.removesuffix('.msg')}: {fix}"
    from recap_ros.ros.probe import check_graph

    yield from check_graph(topics, args.fixed_frame, args.timeout)


def _guarded(findings: Findings) -> Findings:
    """The findings, and a failure of the check itself as the last."""
    try:
        yield from findings
    except RecapError as error:
        yield "fault", str(error)
    except ImportError as error:
        yield "fault", f"not checked: {error}; {_REINSTALL}"


def main(args: argparse.Namespace) -> None:
    """Print every finding. The exit status is 1 if one is a fault."""
    faults = 0
    for name, check in {"install": _install, "models": _models, "ros": _ros}.items():
        for level, text in _guarded(check(args)) if args.only in (None, name) else ():
            faults += level == "fault"
            print(f"{level.upper() if level == 'fault' else level:<6}{name:<9}{text}", flush=True)
    if faults:
        sys.exit(1)
