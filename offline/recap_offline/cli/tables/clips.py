"""The joints of a real microwave and of real drawers through their clips."""

from __future__ import annotations

import argparse

from recap_offline.cli.options import make_pipeline
from recap_offline.evaluation.table import render


def report(args: argparse.Namespace) -> None:
    """Measure and print."""
    from recap_offline.evaluation.clips import clip_curves, curve_rows, plot_curves

    for category, unit in (("cabinet", "degrees"), ("drawer", "millimetres")):
        stamps, curves = clip_curves(args.data, make_pipeline(args, [category], people=False), category)
        rows = curve_rows(curves) or [{"track": "none"}]
        print(render(f"The real clip of a {category}, in {unit}", rows), flush=True)
        if args.plots:
            plot_curves(args.plots / f"clip_{category}.png", stamps, curves)
