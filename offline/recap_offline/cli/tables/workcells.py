"""Arms with no body in view, and robot arms."""

from __future__ import annotations

import argparse

from recap_offline.cli.options import make_pipeline
from recap_offline.evaluation.table import render


def report(args: argparse.Namespace) -> None:
    """Measure and print."""
    from recap_offline.evaluation.workcells import evaluate_workcells

    rows = evaluate_workcells(args.data, args.split, make_pipeline(args, [], people=True))
    print(render(f"Lone arms and robots, {args.split} split", rows), flush=True)
