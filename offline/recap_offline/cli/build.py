"""Build a model of your own object from curves: shape flow, then an outline patch AAM or a dense one."""

from __future__ import annotations

import argparse
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch

from recap_offline.cli.inputs import positive
from recap_offline.cli.model_output import settle_output
from recap_offline.cli.options import add_runtime_arguments
from recap_offline.curves.options import add_label_arguments, names, samples_of
from recap_offline.outlines.aam import LEAST_EXAMPLES
from recap_offline.outlines.model import build_model
from recap_offline.outlines.pictures import pictures
from recap_offline.outlines.presets import LEVELS, preset
from recap_offline.outlines.registered import register
from recap_offline.training.backdrops import backdrop_paths
from recap_ros.errors import RecapError
from recap_ros.inference.encoder import Encoder
from recap_ros.inference.model_file import SUFFIX
from recap_ros.inference.runtime import Runtime
from recap_ros.io.images import write_image
from recap_ros.io.outputs import writing
from recap_ros.outlines.features import FEATURES
from recap_ros.threads import limit_threads

_LANDMARKS = range(3, 301)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """The options of `recap build`."""
    add = parser.add_argument
    add_label_arguments(parser)
    add("--name", help="the model's name, which its objects' ids start with (that of --output, else of the input)")
    add("--output", type=Path, metavar="FILE", help=f"the model (NAME{SUFFIX}); its pictures are written beside it")
    add("--overwrite", action="store_true", help="replace that file")
    add("--model", choices=LEVELS, default="patch", help="patches along the curves, or every pixel (default: patch)")
    add("--features", type=names, default=["sift"], help=f"{', '.join(FEATURES)}: one, or one for each scale (sift)")
    add("--landmarks", type=int, metavar="N", help="about how many points the curves get (default: by their length)")
    add("--width", type=positive, metavar="METRES", help="the object's longer side, for metres without depth")
    add("--backdrops", type=Path, metavar="FOLDER", help="photos without the object, best of the robot's own rooms")
    add("--terms", default="those of its training images", help="the terms of use to record in the model")
    add_runtime_arguments(parser)


def main(args: argparse.Namespace) -> None:
    """Check everything, build, and write the model and its pictures."""
    scales = len(LEVELS[args.model])
    if set(args.features) - set(FEATURES) or len(args.features) not in (1, scales):
        raise RecapError(f"--features takes one of {', '.join(FEATURES)}, or {scales} of them from coarse to fine")
    if args.landmarks is not None and args.landmarks not in _LANDMARKS:
        raise RecapError(f"--landmarks must be from {_LANDMARKS[0]} to {_LANDMARKS[-1]}, got {args.landmarks}")
    runtime = Runtime(args.device, args.threads)
    settle_output(args, args.labels[0])
    found = samples_of(args, LEAST_EXAMPLES)
    encoder = Encoder(runtime)
    torch.set_num_threads(args.threads)
    limit_threads(args.threads)

    with tempfile.TemporaryDirectory() as work:
        backdrops = backdrop_paths(args.backdrops, Path(work))
        _say("shape flow")
        registered = register(found, args.landmarks, args.device)
        _say(f"the looks of {len(registered.marks)} landmarks with {len(registered.shape.modes)} shape modes")
        model, errors = build_model(args.name, registered, preset(args.model, args.features), backdrops, encoder)

    sheets = {args.output.with_name(f"{args.output.stem}_{name}.png"): x for name, x in pictures(registered).items()}
    with writing(args.output):
        data = f"{len(found.samples)} shapes of {', '.join(found.channels)}"
        replace(model, width=args.width).write(args.output, data=data, terms=args.terms)
        for path, sheet in sheets.items():
            write_image(path, sheet)
    median, high = 100 * np.quantile(errors, (0.5, 0.9))
    print(f"on held-out photos, landmarks are off by {median:.1f} % of the size; in one of ten by over {high:.1f} %")
    print(f"saved {args.output} and {', '.join(path.name for path in sheets)}")
    print(f"try: recap run PICTURES --outlines {args.output} --objects none --no-people --overlay FOLDER")


def _say(stage: str) -> None:
    print(f"{stage} ...", file=sys.stderr, flush=True)
