"""A model of ears, built from the curves of very few."""

from __future__ import annotations

import argparse
from dataclasses import replace

from recap_offline.datasets.splits import split_of
from recap_offline.evaluation.table import render
from recap_ros.inference.encoder import Encoder
from recap_ros.inference.runtime import Runtime
from recap_ros.threads import limit_threads

_ADEQUATE = 0.1


def report(args: argparse.Namespace) -> None:
    """Build on the train split, and measure on all other ears, since they are so few."""
    from recap_offline.curves.read import read_samples
    from recap_offline.evaluation.ced import plot_ced
    from recap_offline.evaluation.unboxed import evaluate_unboxed
    from recap_offline.outlines.registered import register

    encoder = Encoder(Runtime(args.device, args.threads))
    limit_threads(args.threads)
    found = read_samples([args.data / "people/ibug_ears/images"])
    train, rest = ([x for x in found.samples if (split_of(x.image.stem) == "train") == side] for side in (True, False))
    registered = register(replace(found, samples=train), device=args.device)
    row, errors = evaluate_unboxed(registered, rest, args.data, encoder, _ADEQUATE)
    title = "Ears outside the train split, no box given"
    print(render(title, [row]), flush=True)
    if args.plots:
        plot_ced(args.plots / "ears.png", title, "ear sizes", 2 * _ADEQUATE, {"curves only: patch, sift": errors})
