"""Find articulated objects and people in images, folders, videos, a webcam or ROS bags, as the nodes do."""

from __future__ import annotations

import argparse
import json
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing
from dataclasses import replace
from pathlib import Path

from recap_offline.cli.inputs import add_input_arguments, open_inputs, positive, user_path
from recap_offline.cli.options import add_runtime_arguments, make_pipeline
from recap_ros.errors import RecapError
from recap_ros.io.outputs import OverlayWriter, refuse_overwrite, writing
from recap_ros.io.overlay import draw_scene
from recap_ros.io.records import scene_record, scene_text
from recap_ros.io.shot import Shot, Skip
from recap_ros.io.sources import Source
from recap_ros.io.videos import NOMINAL_FPS
from recap_ros.options import outline_names, parse_names
from recap_ros.scene import Scene

_STDOUT = Path("-")


def _size(text: str) -> tuple[str, float]:
    category, equals, metres = text.partition("=")
    if not equals:
        raise argparse.ArgumentTypeError(f"expected CATEGORY=METRES, as in laptop=0.31, got '{text}'")
    return category.strip(), positive(metres)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """The options of `recap run`."""
    add = parser.add_argument
    add("inputs", nargs="+", metavar="INPUT", help="an image, folder, video or bag, a webcam's number, or demo")
    add("--json", type=user_path, metavar="FILE", help="write one JSON line per frame; - for standard output")
    add("--overlay", type=user_path, metavar="PATH", help="draw the results into an image, a video or a folder")
    add_input_arguments(parser)
    add("--objects", type=parse_names, metavar="NAMES", help="models, separated by commas, or none (default: all)")
    add("--outlines", type=outline_names, default=[], metavar="NAMES", help="outline models of your own, or all")
    add("--no-people", action="store_true", help="do not look for people")
    add(
        "--size",
        type=_size,
        action="append",
        default=[],
        metavar="CATEGORY=METRES",
        help="an object's or outline's true width",
    )
    add("--track", action="store_true", help="treat the images as one sequence, not as independent stills")
    add("--fps", type=positive, default=NOMINAL_FPS, help="that sequence's frame rate (default: %(default)s)")
    add_runtime_arguments(parser)


def _shots(sources: Sequence[Source], fps: float | None, skip: Skip) -> Iterator[tuple[Source, Shot, bool]]:
    """Every shot, and whether it starts afresh. With `fps`, images that follow each other are one sequence."""
    images = 0
    for source in sources:
        for count, shot in enumerate(source.shots(skip)):
            if source.kind != "images":
                images = 0
                yield source, shot, count == 0
            else:
                yield source, replace(shot, index=images, stamp=images / fps if fps else 0.0), not (fps and images)
                images += 1


def _reporter(path: Path | None, stack: ExitStack) -> Callable[[Shot, Scene], None]:
    """What tells of each scene: a JSON line if there is a path, else a line of text."""
    if path is None:
        return lambda shot, scene: print(f"{shot.source} [{shot.index}]: {scene_text(scene)}", flush=True)
    with writing(path):
        file = sys.stdout.buffer if path == _STDOUT else stack.enter_context(path.open("wb", buffering=0))

    def report(shot: Shot, scene: Scene) -> None:
        with writing(path):
            file.write(json.dumps(scene_record(scene, shot.source, shot.index)).encode() + b"\n")
            file.flush()

    return report


def main(args: argparse.Namespace) -> None:
    """Process every input. Pictures that cannot be read are named and skipped, and the exit status is then 1."""
    sources, calibration = open_inputs(args)
    if args.json:
        inputs = [file for source in sources for file in source.inputs]
        refuse_overwrite(args.json, [*inputs, *filter(None, [args.camera_info])])
        if args.json == args.overlay:
            raise RecapError("--json and --overlay name the same file")
    overlays = OverlayWriter(args.overlay, sources) if args.overlay else None
    pipeline = make_pipeline(args, args.objects, not args.no_people, dict(args.size), args.outlines)
    skipped: list[RecapError] = []

    def skip(error: RecapError) -> None:
        print(f"recap: {error}", file=sys.stderr)
        skipped.append(error)

    with ExitStack() as stack:
        report = _reporter(args.json, stack)
        if overlays:
            stack.enter_context(closing(overlays))
        for source, shot, fresh in _shots(sources, args.fps if args.track else None, skip):
            if fresh:
                pipeline.reset()
            scene = pipeline.process(shot.frame(calibration))
            report(shot, scene)
            if overlays:
                # In a video, each still is shown for a second.
                still = source.kind == "images" and not args.track
                overlays.write(source, shot, draw_scene(shot.image, scene), shot.index if still else shot.stamp)
    if skipped:
        sys.exit(1)
