"""Correct the arm and leg joints of a COCO keypoint file with the outline models, into a new file."""

from __future__ import annotations

import argparse
import json
from pathlib import Path

import numpy as np

from recap_offline.annotation.keypoint_file import KeypointFile
from recap_offline.annotation.refit import Refitter
from recap_offline.cli.options import add_runtime_arguments
from recap_offline.curves.marks import Skips
from recap_offline.curves.options import add_images_argument
from recap_ros.errors import RecapError
from recap_ros.files import atomic_path
from recap_ros.inference.runtime import Runtime
from recap_ros.threads import limit_threads


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """The options of `recap correct`."""
    add = parser.add_argument
    add("input", type=Path, metavar="FILE", help="a COCO keypoint file")
    add("-o", "--output", type=Path, metavar="FILE", help="a new file (default: <input>_corrected.json beside it)")
    add_images_argument(parser)
    add_runtime_arguments(parser)


def main(args: argparse.Namespace) -> None:
    """Fit every labelled person, and write the corrected file."""
    runtime, skips = Runtime(args.device, args.threads), Skips()
    output = args.output or args.input.parent / f"{args.input.stem}_corrected.json"
    if output.resolve().exists():
        raise RecapError(f"{output} exists, and is not overwritten; name a new file with --output")
    file = KeypointFile(args.input, args.images, skips)
    limit_threads(args.threads)
    try:
        with atomic_path(output) as partial, partial.open("w") as stream:
            distances, doubtful = file.correct(Refitter(runtime))
            json.dump(file.content, stream)
    except OSError as error:
        raise RecapError(f"cannot write {output}: {error.strerror}") from error
    moved = distances[distances > 0]
    median = f" (median {np.median(moved):.1f} px)" if len(moved) else ""
    print(
        f"{output}: moved {len(moved)} joints{median}, confirmed {len(distances) - len(moved)}, "
        f"left {doubtful} alone as doubtful; skipped {len(skips.reasons)} images"
    )
