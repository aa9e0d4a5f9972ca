"""Shape flow's time and memory."""

from __future__ import annotations

import argparse

from recap_offline.evaluation.table import render


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add `--arms`."""
    parser.add_argument("--arms", type=int, nargs="+", default=[891], metavar="N", help="for flow_cost (default: 891)")


def report(args: argparse.Namespace) -> None:
    """Measure and print."""
    from recap_offline.evaluation.flow_cost import measure_cost

    rows = [measure_cost(count, args.device, args.threads) for count in args.arms]
    print(render(f"Shape flow on generated arms, {args.device}, {args.threads} threads", rows), flush=True)
