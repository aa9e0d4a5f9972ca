"""Time each stage of the pipeline, whole clips and the start, on the embedded clip and on any videos."""

from __future__ import annotations

import argparse
from itertools import islice

from recap_offline.cli.options import add_peer_argument, add_runtime_arguments, make_pipeline
from recap_offline.evaluation.speed import resized, time_clips, time_peer, time_stages, time_start
from recap_offline.evaluation.table import render
from recap_ros.errors import RecapError
from recap_ros.frame import Frame
from recap_ros.io.sources import DEMO, open_source

_MOST_FRAMES = 300
_KINDS: dict[str, tuple[list[str] | None, bool]] = {
    "objects": (None, False),
    "people": ([], True),
    "both": (None, True),
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """The options of `recap bench`."""
    add = parser.add_argument
    add(
        "videos", nargs="*", metavar="VIDEO", help=f"videos or bags of people, of which {_MOST_FRAMES} frames are timed"
    )
    add("--nodes", action="store_true", help="also time both nodes over DDS, which needs ROS")
    add_peer_argument(parser)
    add_runtime_arguments(parser)


def _frames(name: str) -> list[Frame]:
    return [shot.frame() for shot in islice(open_source(name).shots(), _MOST_FRAMES)]


def main(args: argparse.Namespace) -> None:
    """Measure and print the tables. Decoding is never timed."""
    if args.nodes:
        try:
            from recap_ros.ros.timing import time_nodes
        except ImportError as error:
            raise RecapError(f"--nodes needs ROS 2 ({error}); source it, or run `make setup`") from error
    demo, videos = _frames(DEMO), [_frames(name) for name in args.videos]
    pipelines = {kind: make_pipeline(args, *targets) for kind, targets in _KINDS.items()}
    rows = [time_clips(f"embedded, {kind}", pipeline, [demo]) for kind, pipeline in pipelines.items()]
    rows.append(time_clips("embedded at 1440x1080, both", pipelines["both"], [resized(demo, 1080)]))
    if videos:
        rows.append(time_clips("videos, people", pipelines["people"], videos))
    if args.peer_python:
        played = {"embedded": [demo], "videos": videos}
        rows += [time_peer(f"{name}, MediaPipe", args.peer_python, clips) for name, clips in played.items() if clips]
    print(render("Per frame, searches and keyframes included", rows), flush=True)
    print(render("Stages", time_stages(pipelines["both"], demo[len(demo) // 2])), flush=True)
    starts = [
        time_start(kind, objects=objects, people=people, device=args.device, threads=args.threads)
        for kind, (objects, people) in _KINDS.items()
    ]
    print(render("Warm start", starts), flush=True)
    if args.nodes:
        print(render("Both nodes over DDS, embedded clip at 30 Hz", time_nodes(DEMO, args.device)))
