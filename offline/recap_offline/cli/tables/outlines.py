"""People's outlines against part masks."""

from __future__ import annotations

import argparse

from recap_offline.cli.options import make_pipeline
from recap_offline.evaluation.outlines import evaluate_outlines
from recap_offline.evaluation.table import render


def report(args: argparse.Namespace) -> None:
    """Measure and print."""
    rows = evaluate_outlines(args.data, args.split, make_pipeline(args, [], people=True))
    print(render(f"Outlines on PASCAL-Person-Part, {args.split} split", rows), flush=True)
