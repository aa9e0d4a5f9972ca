"""Time whole clips, each stage, the start and the commands, on the embedded clip and on any videos."""

from __future__ import annotations

import argparse
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from functools import partial
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

from recap_offline.cli.inputs import positive
from recap_offline.cli.options import add_peer_argument, add_runtime_arguments, make_pipeline
from recap_offline.cli.tables.arms import can_render, seeds
from recap_offline.evaluation import loads
from recap_offline.evaluation.speed import against, time_clips, time_command, time_peer, time_stages, time_start
from recap_offline.evaluation.table import Row, render
from recap_ros.errors import RecapError
from recap_ros.frame import Frame
from recap_ros.inference.model_file import SUFFIX
from recap_ros.io.images import write_image
from recap_ros.io.sources import DEMO, open_source
from recap_ros.io.videos import VideoWriter

_MOST_FRAMES = 300
_KINDS: dict[str, tuple[list[str] | None, bool]] = {
    "objects": (None, False),
    "people": ([], True),
    "both": (None, True),
}
_LOADS = {"1920x1080": loads.full_hd, "four of each": loads.crowded, "empty and still": loads.empty}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """The options of `recap bench`."""
    add = parser.add_argument
    add(
        "videos", nargs="*", metavar="VIDEO", help=f"videos or bags of people, of which {_MOST_FRAMES} frames are timed"
    )
    add("--nodes", action="store_true", help="also time both nodes over DDS, which needs ROS")
    add(
        "--arms",
        type=Path,
        metavar="FOLDER",
        help="only score tracking on rendered arms, kept in this folder",
    )
    add("--soak", type=positive, metavar="MINUTES", help="only run both nodes for this long, and watch their memory")
    add("--rate", type=positive, default=30.0, metavar="HZ", help="the camera's rate in a soak (default: 30)")
    add("--tools", type=Path, metavar="DATA", help="only time annotate, build and correct on this data folder")
    add("--train", type=Path, metavar="URDF", help="only time training on this object, after any --tools")
    add_peer_argument(parser)
    add_runtime_arguments(parser)


def main(args: argparse.Namespace) -> None:
    """Measure and print the tables. Decoding is timed only in the commands."""
    if args.nodes or args.soak:
        try:
            from recap_ros.ros.soak import soak
            from recap_ros.ros.timing import time_nodes
        except ImportError as error:
            raise RecapError(f"the nodes need ROS 2 ({error}); source it, or run `make setup`") from error
    if args.soak:
        _show(f"Both nodes for {args.soak:g} minutes at {args.rate:g} Hz", soak(args.soak, args.rate, args.device))
        return
    if args.arms:
        _score_tracking(args)
        return
    if args.tools or args.train:
        _show("The tools, each as a process", list(_time_tools(args)))
        return
    demo, videos = _frames(DEMO), [_frames(name) for name in args.videos]
    _time_pipelines(args, demo, videos)
    starts = [
        time_start(kind, objects=objects, people=people, device=args.device, threads=args.threads)
        for kind, (objects, people) in _KINDS.items()
    ]
    _show("Warm start", starts)
    with _files(demo) as (folder, sources):
        runtime = "--device", args.device, "--threads", args.threads
        runs = {"one photo": folder / "photo.jpg", **sources}
        _show(
            "recap run",
            [time_command(name, "run", x, "--json", folder / f"{name}.json", *runtime) for name, x in runs.items()],
        )
        if args.nodes:
            rows = [
                {"clip": name, **row} for name, source in sources.items() for row in time_nodes(source, args.device)
            ]
            _show("Both nodes over DDS, at 30 Hz", rows)


def _time_pipelines(args: argparse.Namespace, demo: list[Frame], videos: Sequence[list[Frame]]) -> None:
    pipelines = {kind: make_pipeline(args, *targets) for kind, targets in _KINDS.items()}
    played = {"embedded": [demo.copy], **({"videos": [clip.copy for clip in videos]} if videos else {})}
    both = pipelines["both"]
    objects = time_clips("embedded, objects", pipelines["objects"], played["embedded"])
    people = {name: time_clips(f"{name}, people", pipelines["people"], clips) for name, clips in played.items()}
    rows = [objects, *people.values(), time_clips("embedded, both", both, played["embedded"])]
    rows.append(time_clips("three times as fast, both", both, [partial(loads.fast, demo)]))
    rows += [time_clips(f"{name}, both", both, [partial(load, demo)], compare=False) for name, load in _LOADS.items()]
    peers = {
        name: time_peer(f"{name}, MediaPipe", args.peer_python, x) for name, x in played.items() if args.peer_python
    }
    _show("Per frame, searches and keyframes included", [*rows, *peers.values()])
    *_, crop, eager = stages = time_stages(both, demo[len(demo) // 2])
    _show("Stages", stages)
    ratios = [
        against("one crop, against eager torch", crop, eager),
        against("one object tracked, likewise", objects, eager),
    ]
    ratios += [against(f"one person tracked, {name}, against MediaPipe", people[name], x) for name, x in peers.items()]
    _show("Ratios", ratios)
    _show("The smallest that the search finds", loads.smallest_found(both, demo))


def _score_tracking(args: argparse.Namespace) -> None:
    if can_render("tracked arms"):
        from recap_offline.evaluation.tracking_gap import tracking_gaps
        from recap_offline.synthetic.people_clips import arm_clip

        clips = [arm_clip(args.arms, seed) for seed in seeds("test")]
        rows = tracking_gaps(make_pipeline(args, [], people=True), clips)
        _show("Elbows and wrists within a share of the shoulders' width", list(rows))


def _time_tools(args: argparse.Namespace) -> Iterator[Row]:
    jobs: dict[str, tuple[object, ...]] = {}
    if args.tools:
        people = args.tools / "people"
        photo, joints = people / "ibug_ears/images/train_0.jpg", people / "coco_keypoints/annotations.json"
        jobs["annotate one photo by a click"] = "annotate", photo, "--click", "60,80"
        jobs["annotate COCO's left arms"] = "annotate", joints, "--joints", "left_shoulder,left_elbow,left_wrist"
        jobs["build from iBUG's ears"] = "build", people / "ibug_ears/images"
        jobs["build from LFPW's faces"] = "build", people / "lfpw_faces/images"
        jobs["correct COCO's joints"] = "correct", joints
    if args.train:
        jobs[f"train on {args.train.name}"] = "train", args.train
    for name, job in jobs.items():
        with TemporaryDirectory() as folder:
            output = Path(folder) / {"annotate": "curves", "correct": "joints.json"}.get(str(job[0]), f"timed{SUFFIX}")
            yield time_command(name, *job, "--output", output, "--device", args.device, "--threads", args.threads)


@contextmanager
def _files(demo: Sequence[Frame]) -> Iterator[tuple[Path, dict[str, str]]]:
    """A folder that holds `photo.jpg`, and a source for the embedded clip and for each load."""
    with TemporaryDirectory() as name:
        folder = Path(name)
        write_image(folder / "photo.jpg", demo[0].image)
        yield folder, {"embedded": DEMO} | {x: _video(folder / f"{x}.mp4", load(demo)) for x, load in _LOADS.items()}


def _video(path: Path, frames: Iterable[Frame]) -> str:
    with closing(VideoWriter(path)) as writer:
        for frame in frames:
            writer.write(frame.image, frame.stamp)
    return str(path)


def _frames(name: str) -> list[Frame]:
    return [shot.frame() for shot in islice(open_source(name).shots(), _MOST_FRAMES)]


def _show(title: str, rows: Sequence[Row]) -> None:
    print(render(title, rows), flush=True)
