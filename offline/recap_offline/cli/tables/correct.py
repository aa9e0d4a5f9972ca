"""What `recap correct` makes of noisy and of clean joints."""

from __future__ import annotations

import argparse

from recap_offline.evaluation.table import render
from recap_ros.inference.runtime import Runtime
from recap_ros.threads import limit_threads


def report(args: argparse.Namespace) -> None:
    """Measure and print."""
    from recap_offline.annotation.refit import Refitter
    from recap_offline.evaluation.corrections import evaluate_corrections

    limit_threads(args.threads)
    rows = evaluate_corrections(args.data, args.split, Refitter(Runtime(args.device, args.threads)), args.plots)
    print(render(f"Corrected arm joints, in % of the arm's length, {args.split} split", rows), flush=True)
