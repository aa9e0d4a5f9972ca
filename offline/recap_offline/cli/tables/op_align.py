"""The paper's metrics on a data set in OP-Align's layout."""

from __future__ import annotations

import argparse
from pathlib import Path

from recap_ros.errors import RecapError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """The table's own option."""
    text = "for the table op_align: the folder that holds laptop_output and the like"
    parser.add_argument("--op-align", type=Path, metavar="FOLDER", help=text)


def report(args: argparse.Namespace) -> None:
    """Measure and print, if the data set is named."""
    if args.op_align is None:
        if args.tables:
            raise RecapError("the table op_align needs --op-align FOLDER")
        return
    from recap_offline.cli.pose_report import report_poses
    from recap_offline.evaluation.real_examples import scan_examples, with_occluded

    report_poses(args, "op_align", "OP-Align", lambda x: with_occluded(scan_examples(args.op_align, x, args.views)))
