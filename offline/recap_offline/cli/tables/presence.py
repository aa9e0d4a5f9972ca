"""How often photos yield an object or a person."""

from __future__ import annotations

import argparse

from recap_offline.cli.options import make_pipeline
from recap_offline.evaluation.presence import evaluate_presence
from recap_offline.evaluation.table import render


def report(args: argparse.Namespace) -> None:
    """Measure and print."""
    rows = evaluate_presence(args.data, args.split, make_pipeline(args, None, people=True))
    print(render(f"Photos that yield a result, {args.split} split", rows), flush=True)
