"""Shape flow's correspondences against known ones, and what its SVM and its basis are worth."""

from __future__ import annotations

import argparse

import numpy as np

from recap_offline.evaluation.table import render

_CED_LIMIT = 3.0


def report(args: argparse.Namespace) -> None:
    """Measure and print."""
    import torch

    from recap_offline.evaluation.ced import plot_ced
    from recap_offline.evaluation.correspondence import real_outlines, score_faces, score_warps

    torch.set_num_threads(args.threads)
    outlines = real_outlines(args.data, args.split)
    cases = {
        "drawn outlines": score_warps(outlines, "drawn", args.device, ablations=True),
        "exact outlines": score_warps(outlines, "exact", args.device),
        "landmark sets": score_warps(outlines, "landmarks", args.device),
        "faces": score_faces(args.data, args.split, args.device),
    }
    rows = [row for case, scores in cases.items() for row in scores.rows(case)]
    title = f"Correspondence error on warped PASCAL outlines and on LFPW's faces, {args.split} split"
    print(render(title, rows), flush=True)
    for case, scores in cases.items() if args.plots else ():
        errors = {method: np.array(values) for method, values in scores.errors.items()}
        path = args.plots / f"shape_flow_{case.replace(' ', '_')}.png"
        plot_ced(path, f"Correspondences on {case}", "% of the shape's size", _CED_LIMIT, errors)
