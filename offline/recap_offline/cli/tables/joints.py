"""People's joints, beside MediaPipe's."""

from __future__ import annotations

import argparse

from recap_offline.cli.options import make_pipeline
from recap_offline.evaluation.table import render


def report(args: argparse.Namespace) -> None:
    """Measure and print."""
    from recap_offline.evaluation.joints import evaluate_joints

    rows = evaluate_joints(args.data, args.split, make_pipeline(args, [], people=True), args.peer_python, args.plots)
    print(render(f"Joints, {args.split} split", rows), flush=True)
