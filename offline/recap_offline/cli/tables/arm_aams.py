"""The outline patch AAM against the skeleton patch AAM."""

from __future__ import annotations

import argparse

import numpy as np

from recap_offline.datasets.coco import read_split
from recap_offline.evaluation.table import Row, render
from recap_ros.inference.encoder import Encoder
from recap_ros.inference.runtime import Runtime
from recap_ros.people.initialiser import Initialiser
from recap_ros.threads import limit_threads

_JOINTS = {"elbow": 1, "wrist": 2}
_TOLERANCES = (0.1, 0.2)


def report(args: argparse.Namespace) -> None:
    """Build both on the arms of PASCAL-Person-Part, measure on YouTube Pose and print."""
    from recap_offline.datasets.limbs import ARM, labelled_limbs
    from recap_offline.evaluation.arm_aams import NOISE, build_models, joint_errors
    from recap_offline.evaluation.ced import plot_ced

    initialiser = Initialiser(Encoder(Runtime(args.device, args.threads)))
    limit_threads(args.threads)
    samples = labelled_limbs(ARM, read_split(args.data / "people/pascal_person_part", "train"), initialiser)
    errors = joint_errors(build_models(samples, args.device), read_split(args.data / "people/youtube_pose", args.split))
    curves = {f"{name}: {joint}": values[:, at] for joint, at in _JOINTS.items() for name, values in errors.items()}
    rows: list[Row] = []
    for name, values in curves.items():
        hits: Row = {f"% within {limit}": 100 * float((values <= limit).mean()) for limit in _TOLERANCES}
        rows.append({"joint": name, "arms": len(values), "median error": float(np.median(values)), **hits})
    title = f"YouTube Pose, {args.split} split, from labels moved by {NOISE}; trained on {len(samples)} arms"
    print(render(title, rows), flush=True)
    if args.plots:
        plot_ced(args.plots / "arm_aams.png", title, "shoulder widths", 0.4, curves)
