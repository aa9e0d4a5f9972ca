"""The options that the verbs share."""

from __future__ import annotations

import argparse
from collections.abc import Mapping, Sequence
from pathlib import Path

from recap_offline.evaluation.mediapipe_peer import REQUIREMENT
from recap_ros.pipeline import Pipeline
from recap_ros.threads import limit_threads


def add_runtime_arguments(parser: argparse.ArgumentParser) -> None:
    """Add `--device` and `--threads`."""
    add = parser.add_argument
    add("--device", default="cpu", help="cpu, cuda or cuda:N (default: %(default)s)")
    add("--threads", type=int, default=2, help="the most threads that a network may use (default: %(default)s)")


def add_peer_argument(parser: argparse.ArgumentParser) -> None:
    """Add `--peer-python`."""
    parser.add_argument("--peer-python", type=Path, metavar="PYTHON", help=f"a Python with {REQUIREMENT}, to compare")


def make_pipeline(
    args: argparse.Namespace,
    objects: Sequence[str] | None,
    people: bool,
    sizes: Mapping[str, float] | None = None,
    outlines: Sequence[str] = (),
) -> Pipeline:
    """A pipeline on the chosen device, with the whole process held to the chosen threads."""
    pipeline = Pipeline(objects, people, device=args.device, threads=args.threads, sizes=sizes, outlines=outlines)
    limit_threads(args.threads)
    return pipeline
