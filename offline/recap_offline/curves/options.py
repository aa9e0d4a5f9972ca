"""The command-line options of the verbs that read label files."""

from __future__ import annotations

import argparse
from pathlib import Path
from typing import get_args

from recap_offline.curves.marks import label_of
from recap_offline.curves.pts import Connect
from recap_offline.curves.read import Samples, read_samples
from recap_offline.curves.sheets import FORMATS


def names(text: str) -> list[str]:
    """The names in a list with commas."""
    return [label_of(name) for name in text.split(",") if name.strip()]


def add_images_argument(parser: argparse.ArgumentParser) -> None:
    """Add `--images`."""
    parser.add_argument("--images", type=Path, metavar="FOLDER", help="the photos (default: beside the labels)")


def add_label_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the label files, `--images`, `--label` and `--connect`."""
    add = parser.add_argument
    add("labels", nargs="+", type=Path, metavar="LABELS", help=f"files or folders: {FORMATS}")
    add_images_argument(parser)
    add("--label", type=names, metavar="NAME,...", help="the category or the curves to use (default: all)")
    add("--connect", choices=get_args(Connect), default="auto", help="how .pts points are joined (default: auto)")


def samples_of(args: argparse.Namespace, least: int) -> Samples:
    """Read what those options name."""
    return read_samples(args.labels, args.images, args.label, args.connect, least)
