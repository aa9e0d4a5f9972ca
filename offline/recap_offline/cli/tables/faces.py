"""AAMs from curves alone against menpofit's from landmarks: accuracy and speed."""

from __future__ import annotations

import argparse
from dataclasses import replace
from pathlib import Path

from recap_offline.datasets.splits import split_of
from recap_offline.evaluation.table import render
from recap_ros.inference.encoder import Encoder
from recap_ros.inference.runtime import Runtime
from recap_ros.threads import limit_threads


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add `--menpofit-python`."""
    parser.add_argument("--menpofit-python", type=Path, metavar="PYTHON", help="a Python with menpofit, for `faces`")


def report(args: argparse.Namespace) -> None:
    """Build on the train split, measure and print."""
    from recap_offline.curves.read import read_samples
    from recap_offline.evaluation.ced import plot_ced
    from recap_offline.evaluation.faces import ADEQUATE, Faces
    from recap_offline.evaluation.unboxed import evaluate_unboxed
    from recap_offline.outlines.registered import register

    encoder = Encoder(Runtime(args.device, args.threads))
    limit_threads(args.threads)
    found = read_samples([args.data / "people/lfpw_faces/images"])
    train, test = ([x for x in found.samples if split_of(x.image.stem) == name] for name in ("train", args.split))
    faces = Faces(train, test)
    peer = [[*faces.menpofit(args.menpofit_python, patch)] if args.menpofit_python else [] for patch in (False, True)]
    registered = register(replace(found, samples=train), device=args.device)
    trials = [*peer[0], *faces.from_curves(registered, encoder), *peer[1], faces.from_landmarks()]
    title = f"Faces of LFPW, {args.split} split, from the true box"
    print(render(title, [trial.row() for trial in trials]), flush=True)
    if args.plots:
        plot_ced(args.plots / "faces.png", title, "face sizes", 0.1, {trial.name: trial.errors for trial in trials})
    row = evaluate_unboxed(registered, test, args.data, encoder, ADEQUATE)[0]
    print(render(f"Faces of LFPW, {args.split} split, no box given", [row]), flush=True)
