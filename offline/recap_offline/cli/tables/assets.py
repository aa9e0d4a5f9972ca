"""The paper's metrics on renders of the shared assets."""

from __future__ import annotations

import argparse


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """The options that all tables of the paper's metrics read."""
    group = parser.add_argument_group("the tables assets, frames, urdf and op_align")
    group.add_argument("--models", default="all", metavar="NAME,...", help="object models, by name or path (all)")
    group.add_argument("--views", type=count, metavar="N", help="the most views of each object (the table's own)")


def count(text: str) -> int:
    """An option's value that is a whole number over zero."""
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


def report(args: argparse.Namespace) -> None:
    """Measure and print."""
    from recap_offline.cli.pose_report import report_poses
    from recap_offline.evaluation.asset_views import PROTOCOL
    from recap_offline.evaluation.assets import asset_examples

    views = args.views or PROTOCOL["views"]
    report_poses(args, "assets", "Shared assets", lambda x: asset_examples(args.data, x.model.category.name, views))
