"""Print accuracy tables for the models on the search path, with no box or mask given."""

from __future__ import annotations

import argparse
from functools import partial
from pathlib import Path
from typing import get_args

from recap_offline.cli.options import add_peer_argument, add_runtime_arguments, make_pipeline
from recap_offline.datasets.splits import Split
from recap_offline.evaluation.joints import evaluate_joints
from recap_offline.evaluation.outlines import evaluate_outlines
from recap_offline.evaluation.presence import evaluate_presence
from recap_offline.evaluation.real_objects import evaluate_real_frames, evaluate_real_scale
from recap_offline.evaluation.table import render
from recap_ros.errors import RecapError

TABLES = ("laptops", "joints", "outlines", "presence")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """The options of `recap evaluate`."""
    add = parser.add_argument
    add("tables", nargs="*", metavar="TABLE", help=f"any of {', '.join(TABLES)} (default: all)")
    add("--data", type=Path, default=Path("../shared/data"), help="the data folder (default: %(default)s)")
    add("--split", choices=get_args(Split), default="test", help="of the photos (default: %(default)s)")
    add_peer_argument(parser)
    add_runtime_arguments(parser)


def main(args: argparse.Namespace) -> None:
    """Measure and print each table."""
    tables = args.tables or TABLES
    if unknown := set(tables) - set(TABLES):
        raise RecapError(f"unknown table '{min(unknown)}'; choose from {', '.join(TABLES)}")
    if not args.data.is_dir():
        raise RecapError(f"there is no data folder {args.data}; name it with --data")

    pipeline = partial(make_pipeline, args)
    if "laptops" in tables:
        laptops = pipeline(["laptop"], people=False)
        for track, title in ((False, "each frame a still"), (True, "the clip tracked")):
            rows = evaluate_real_frames(args.data, laptops, "laptop", track)
            print(render(f"Real laptops, {title}: median errors in degrees", rows), flush=True)
        print(
            render("Real laptops, by the source of scale", evaluate_real_scale(args.data, laptops, "laptop")),
            flush=True,
        )
    if "joints" in tables:
        rows = evaluate_joints(args.data, args.split, pipeline([], people=True), args.peer_python)
        print(render(f"Joints, {args.split} split", rows), flush=True)
    if "outlines" in tables:
        rows = evaluate_outlines(args.data, args.split, pipeline([], people=True))
        print(render(f"Arm outlines on PASCAL-Person-Part, {args.split} split", rows), flush=True)
    if "presence" in tables:
        rows = evaluate_presence(args.data, args.split, pipeline(None, people=True))
        print(render(f"Photos that yield a result, {args.split} split", rows), flush=True)
