"""Hinge angles, axes and distances of real laptops."""

from __future__ import annotations

import argparse

from recap_offline.cli.options import make_pipeline
from recap_offline.evaluation.real_objects import evaluate_real_frames, evaluate_real_scale
from recap_offline.evaluation.table import render


def report(args: argparse.Namespace) -> None:
    """Measure and print."""
    pipeline = make_pipeline(args, ["laptop"], people=False)
    for track, title in ((False, "each frame a still"), (True, "the clip tracked")):
        rows = evaluate_real_frames(args.data, pipeline, "laptop", track)
        print(render(f"Real laptops, {title}: median errors in degrees", rows), flush=True)
    rows = evaluate_real_scale(args.data, pipeline, "laptop")
    print(render("Real laptops, by the source of scale", rows), flush=True)
