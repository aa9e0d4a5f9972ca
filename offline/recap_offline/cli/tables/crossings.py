"""Rendered people who cross, and a still person under sensor noise."""

from __future__ import annotations

import argparse

from recap_offline.cli.options import make_pipeline
from recap_offline.cli.tables.arms import can_render, seeds
from recap_offline.evaluation.table import render

CROSSING_SEEDS = 3
_STILLS = 4


def report(args: argparse.Namespace) -> None:
    """Measure and print."""
    if not can_render("crossings"):
        return
    from recap_offline.evaluation.crossings import score_crossing, score_stills, tracked
    from recap_offline.synthetic.people_clips import CROSSINGS, arm_clip, crossing_clip

    pipeline, numbers = make_pipeline(args, [], people=True), seeds(args.split)
    clips = {
        (name, x): crossing_clip(args.people_clips, name, x) for name in CROSSINGS for x in numbers[:CROSSING_SEEDS]
    }
    rows = [
        {"passer-by": name, "seed": seed, **score_crossing(tracked(pipeline, clip.frames(), depth=False), clip.points)}
        for (name, seed), clip in clips.items()
    ]
    print(render(f"Rendered people who cross, without depth, {args.split} split", rows), flush=True)
    stills = [arm_clip(args.people_clips, seed) for seed in numbers[:_STILLS]]
    rows = [{"depth": name, **score_stills(pipeline, stills, name == "yes")} for name in ("no", "yes")]
    print(
        render(f"Jitter (root mean square) of a still person under sensor noise, {args.split} split", rows), flush=True
    )
