"""The paper's joint metrics on the shared RGB-D frames."""

from __future__ import annotations

import argparse


def report(args: argparse.Namespace) -> None:
    """Measure and print."""
    from recap_offline.cli.pose_report import report_poses
    from recap_offline.evaluation.real_examples import frame_examples, with_occluded

    report_poses(
        args,
        "frames",
        "Real RGB-D frames",
        lambda tracker: with_occluded(frame_examples(args.data, tracker.model.category.name, args.views)),
    )
