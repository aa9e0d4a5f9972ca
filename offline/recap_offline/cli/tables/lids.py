"""Lid angles of real boxes, from colour alone."""

from __future__ import annotations

import argparse

from recap_offline.cli.options import make_pipeline
from recap_offline.evaluation.real_objects import evaluate_real_frames
from recap_offline.evaluation.table import render


def report(args: argparse.Namespace) -> None:
    """Measure and print."""
    rows = evaluate_real_frames(args.data, make_pipeline(args, ["suitcase"], people=False), "suitcase", track=False)
    print(render("Real boxes, each frame a still: median errors in degrees", rows), flush=True)
