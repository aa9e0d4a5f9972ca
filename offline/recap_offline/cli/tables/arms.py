"""Rendered arms with known pose, in metres and degrees."""

from __future__ import annotations

import argparse
from importlib.util import find_spec
from pathlib import Path

from recap_offline.cli.options import make_pipeline
from recap_offline.datasets.splits import Split
from recap_offline.evaluation.table import render


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add `--people-clips`."""
    text = "where the rendered clips of people are kept (default: %(default)s)"
    parser.add_argument("--people-clips", type=Path, default=Path("runs/people_clips"), metavar="FOLDER", help=text)


def seeds(split: Split) -> range:
    """Those of a split's clips."""
    return {"test": range(12), "validation": range(100, 108), "train": range(200, 208)}[split]


def can_render(table: str) -> bool:
    """Whether the body model is installed. If not, says that the table is left out."""
    if find_spec("anny") is None:
        print(f"The table '{table}' is left out: it renders people, which needs `pip install anny`.\n")
    return find_spec("anny") is not None


def report(args: argparse.Namespace) -> None:
    """Measure and print."""
    if not can_render("arms"):
        return
    from recap_offline.evaluation.arm_poses import evaluate_arms
    from recap_offline.synthetic.people_clips import arm_clip

    clips = [arm_clip(args.people_clips, seed) for seed in seeds(args.split)]
    rows = evaluate_arms(make_pipeline(args, [], people=True), clips)
    print(render(f"Rendered arms in {len(clips)} clips, {args.split} split", rows), flush=True)
