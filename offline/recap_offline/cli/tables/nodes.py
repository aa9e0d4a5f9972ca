"""The tracking cases through the nodes as processes, read from their topics. It needs ROS, and tf2 for the approach."""

from __future__ import annotations

import argparse
from importlib.util import find_spec

from recap_offline.cli.tables.arms import can_render, seeds
from recap_offline.cli.tables.crossings import CROSSING_SEEDS
from recap_offline.cli.tables.tracks import ORBITS, ROLLS, STILLS
from recap_offline.evaluation.table import Row, render

_DEPTHS = {"no": False, "yes": True}


def report(args: argparse.Namespace) -> None:
    """Measure and print."""
    if find_spec("rclpy") is None:
        print("The table 'nodes' is left out: it needs ROS 2.\n")
        return
    _objects(args)
    if can_render("nodes"):
        _people(args)


def _objects(args: argparse.Namespace) -> None:
    from recap_offline.evaluation import node_tracks as cases
    from recap_offline.evaluation.tracks import coverage
    from recap_offline.synthetic import object_clips as clips
    from recap_offline.synthetic.catalogue import GENERATORS
    from recap_offline.synthetic.textures import PhotoPool
    from recap_offline.training.backdrops import backdrop_paths
    from recap_ros.ros.lockstep import Lockstep

    place = args.object_clips, PhotoPool(backdrop_paths(None, args.object_clips))
    stills = {name: clips.stills_clip(*place, name, STILLS, 0) for name in GENERATORS}
    jitters: list[Row] = []
    orbits: list[Row] = []
    for name, clip in stills.items():
        with Lockstep("object_node", objects=name) as node:
            jitters.append({"category": name, **cases.still(node, clip)})
            if name in ORBITS:
                orbits.append({"category": name, **cases.orbit(node, clips.orbit_clip(*place, name, ORBITS[name], 0))})
    _show("A still object", jitters)
    _show("A full orbit", orbits)
    intervals: list[Row] = []
    hinges: list[Row] = []
    for label, depth in _DEPTHS.items():
        errors = []
        for name, clip in stills.items():
            with Lockstep("object_node", depth, objects=name) as node:
                errors += cases.position_errors(node, clip)
                if name == "laptop":
                    hinges += [{"depth": label, **row} for row in cases.hinges(node, args.data)]
        intervals.append({"depth": label, **coverage(errors)})
    _show("The stated 90 % interval", intervals)
    _show("Real laptops", hinges)
    approaches: list[Row] = []
    for roll in ROLLS if find_spec("tf2_ros") else ():
        with Lockstep("object_node", True, True, objects="drawer") as node:
            approaches.append({"roll °": roll, **cases.approach(node, clips.approach_clip(*place, roll, 0))})
    _show("From 1 m to 15 cm of a drawer", approaches)


def _people(args: argparse.Namespace) -> None:
    from recap_offline.evaluation import node_tracks as cases
    from recap_offline.synthetic.people_clips import CROSSINGS, arm_clip, crossing_clip
    from recap_ros.ros.lockstep import Lockstep

    numbers = seeds(args.split)
    clips = [arm_clip(args.people_clips, seed) for seed in numbers]
    rows: list[Row] = []
    for label, depth in _DEPTHS.items():
        with Lockstep("people_node", depth) as node:
            rows.append({"depth": label, **cases.arms(node, clips), **cases.still(node, clips[0])})
    _show("Rendered arms, moving and then still", rows)
    with Lockstep("people_node") as node:
        rows = [
            {"passer-by": name, "seed": seed, **cases.crossing(node, crossing_clip(args.people_clips, name, seed))}
            for name in CROSSINGS
            for seed in numbers[:CROSSING_SEEDS]
        ]
        _show("Rendered people who cross", rows)
        videos = sorted((args.data / "people/videos").glob("*.mp4"))
        _show("Real clips", [{"clip": path.stem, **cases.video(node, path)} for path in videos])


def _show(title: str, rows: list[Row]) -> None:
    print(render(f"{title}, over DDS", rows) if rows else f"{title}: left out.\n", flush=True)
