"""The paper's metrics on renders of a user's URDF."""

from __future__ import annotations

import argparse
from pathlib import Path

from recap_offline.cli.urdf_options import add_framing_arguments, framing
from recap_ros.errors import RecapError
from recap_ros.options import parse_names

_VIEWS = 48


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """The table's own options."""
    group = parser.add_argument_group("the table urdf")
    group.add_argument("--urdf", type=Path, metavar="FILE", help="the object to render, for the one model of --models")
    add_framing_arguments(group)


def report(args: argparse.Namespace) -> None:
    """Measure and print, if a URDF is named."""
    if args.urdf is None and not args.tables:
        return
    if args.urdf is None or len(parse_names(args.models) or ()) != 1:
        raise RecapError("the table urdf needs --urdf FILE, and one model in --models")
    from recap_offline.cli.pose_report import report_poses
    from recap_offline.evaluation.assets import urdf_examples

    report_poses(
        args,
        "urdf",
        args.urdf.name,
        lambda tracker: urdf_examples(args.urdf, framing(args), tracker.model.category, args.views or _VIEWS),
    )
