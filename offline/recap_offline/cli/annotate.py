"""Make masks and curves for `recap build` from boxes, clicks, joints or part masks. Needs no screen."""

from __future__ import annotations

import argparse
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
from natsort import natsorted
from tqdm import tqdm

from recap_offline.annotation import prompts
from recap_offline.annotation.folder import LabelFolder
from recap_offline.annotation.sam import Segmenter
from recap_offline.cli.options import add_runtime_arguments
from recap_offline.curves.marks import Mark, Sheet, Skips
from recap_offline.curves.options import add_images_argument, names
from recap_offline.curves.photos import checked_size
from recap_offline.curves.read import check_curves, check_labels
from recap_offline.curves.sheets import objects_of, read_sheets
from recap_ros.arrays import Array, Image
from recap_ros.errors import RecapError
from recap_ros.geometry.boxes import from_xywh
from recap_ros.inference.runtime import Runtime
from recap_ros.io.images import IMAGE_SUFFIXES, read_image
from recap_ros.threads import limit_threads

_OBJECT = "object"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """The options of `recap annotate`."""
    add, point = parser.add_argument, partial(_numbers, 2)
    add("inputs", nargs="+", type=Path, metavar="INPUT", help="label files or folders; photos with --box or --click")
    add("-o", "--output", type=Path, required=True, metavar="FOLDER", help="a new folder for the curves and masks")
    add("--box", type=partial(_numbers, 4), metavar="X,Y,W,H", help="round the object, in every photo")
    add("--click", type=point, action="append", default=[], metavar="X,Y", help="on the object; may be repeated")
    add("--off", type=point, action="append", default=[], metavar="X,Y", help="not on the object; may be repeated")
    way = parser.add_mutually_exclusive_group().add_argument
    way("--joints", type=names, metavar="NAME,...", help="outline the limb along these keypoints, from the trunk out")
    way("--parts", type=names, metavar="NAME,...", help="outline what these labels or mask values make together")
    add("--label", type=names, metavar="NAME,...", help="only the objects with one of these labels")
    add("--name", help="the curves' label (default: that of the box or clicks)")
    add_images_argument(parser)
    add_runtime_arguments(parser)


def main(args: argparse.Namespace) -> None:
    """Trace every object and write the folder."""
    runtime, folder, skips = Runtime(args.device, args.threads), LabelFolder(args.output), Skips()
    if args.joints is not None and len(set(args.joints)) < 2:
        raise RecapError("--joints needs at least two names, such as left_shoulder,left_elbow,left_wrist")
    if args.box is not None or args.click:
        if args.joints or args.parts:
            raise RecapError("--joints and --parts read label files, so they do not go with --box or --click")
        sheets = list(_photos(args, skips))
    elif args.off:
        raise RecapError("--off needs a --box or a --click")
    else:
        sheets = read_sheets(args.inputs, args.images, skips)[1]
    wanted = [*(args.label or ()), *(args.joints or ()), *(args.parts or ())]
    check_labels(wanted, [mark.label for _, sheet in sheets for mark in sheet.marks])

    limit_threads(args.threads)
    sam, total = None if args.parts or not sheets else Segmenter(runtime), 0
    for name, sheet in tqdm(sheets, unit="image", disable=None):
        image, objects = read_image(sheet.image), []
        if sam is None:
            with skips.guard(name):
                objects = prompts.from_parts(sheet, args.parts, args.name or _OBJECT, image.shape[:2])
        else:
            objects = _traced(args, name, sheet, image, sam, skips)
        if objects:
            folder.add(sheet.image, image, objects)
            total += len(objects)
    if not total:
        raise RecapError(f"no object could be traced in {args.inputs[0]} ({len(skips.reasons)} skipped)")
    print(f"{args.output}: traced {total} objects, skipped {len(skips.reasons)}; see its overlays before `recap build`")


def _numbers(count: int, text: str) -> Array:
    try:
        numbers = np.array(text.split(","), float)
    except ValueError:
        numbers = np.zeros(0)
    if len(numbers) != count or not np.isfinite(numbers).all():
        raise argparse.ArgumentTypeError(f"expected {count} numbers with commas, got '{text}'")
    return numbers


def _photos(args: argparse.Namespace, skips: Skips) -> Iterator[tuple[str, Sheet]]:
    """Every photo, marked with the box and clicks of the command line."""
    marks = [] if args.box is None else [Mark(_OBJECT, "box", from_xywh(args.box).reshape(2, 2), "")]
    for label, points in ((_OBJECT, args.click), (prompts.OFF[0], args.off)):
        marks += [Mark(label, "points", point[None], "") for point in points]
    for given in args.inputs:
        inside = natsorted(x for x in given.glob("[!.]*") if x.suffix.lower() in IMAGE_SUFFIXES)
        for path in inside if given.is_dir() else [given]:
            with skips.guard(str(path)):
                yield str(path), Sheet(path, checked_size(path, None), marks)


def _traced(
    args: argparse.Namespace, name: str, sheet: Sheet, image: Image, sam: Segmenter, skips: Skips
) -> list[prompts.Traced]:
    """The objects of a sheet that SAM can trace."""
    heads = [mark.kind != "points" for mark in sheet.marks]
    objects = objects_of(sheet.marks, heads) if args.joints else prompts.prompted_objects(sheet.marks)
    found = []
    for key, marks in objects.items():
        if args.label and not any(mark.label in args.label for mark in marks):
            continue
        with skips.guard(f"{name}, object {key}" if len(objects) > 1 else name):
            if args.joints:
                traced = prompts.from_joints(sam, image, marks, args.joints, args.name or "limb")
            else:
                traced = prompts.from_prompt(sam, image, marks, args.name)
            check_curves(traced.marks, image.shape[1::-1])
            found.append(traced)
    return found
