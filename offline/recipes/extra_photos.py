"""Prepares the photo sets that the other recipes read from `--extra`, out of clones of their GitHub repositories."""

from __future__ import annotations

import argparse
from collections.abc import Callable, Iterator
from pathlib import Path

from recap_offline.datasets.convert import Entry, from_coco, from_lsp, from_yolo, with_fronts_sorted, write_set

LSP_TRAINING_PHOTOS = 8500


def files(clone: Path, pattern: str) -> list[Path]:
    """In git's order, on which the photos' numbers, and so their splits, depend."""
    return sorted(clone.glob(pattern), key=str)


def with_labels(clone: Path, pattern: str) -> Iterator[tuple[Path, Path]]:
    """Each photo and its label file, which lies beside it or in the matching `labels` folder."""
    for path in files(clone, pattern):
        yield path, clone / str(path.relative_to(clone).with_suffix(".txt")).replace("images/", "labels/")


SETS: dict[str, tuple[str, Callable[[Path], Iterator[Entry]]]] = {
    "doordetect": (
        "MiguelARD/DoorDetect-Dataset",
        lambda clone: map(
            with_fronts_sorted,
            from_yolo(with_labels(clone, "images/*"), {2: "front", 3: "refrigerator"}, "doordetect_"),
        ),
    ),
    "coco128": (
        "developer0hye/COCO128",
        lambda clone: from_coco(clone, "train2017", "annotations/instances_train2017.json"),
    ),
    "ewaste": (
        "utshobs/YOLO11-for-High-Accuracy-Real-Time-Detection-and-Classification-of-Diverse-E-Waste",
        lambda clone: from_yolo(with_labels(clone, "Dataset_1/images/**/*.*"), {2: "laptop"}),
    ),
    "laptops_web": (
        "omkarsingh1008/Street_light-laptop_detection",
        lambda clone: from_yolo(with_labels(clone, "data/t*/*.jpg"), {0: "laptop"}),
    ),
    "homeobjects": (
        "antoniooodev/Home_Perceiver",
        lambda clone: from_yolo(with_labels(clone, "**/*3K/images/**/*.jpg"), {6: "laptop"}),
    ),
    "lsp_extended": ("axelcarlier/lsp", lambda clone: from_lsp(clone, LSP_TRAINING_PHOTOS)),
}


def main() -> None:
    """Convert each set that is not there yet."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clones", type=Path, help="the folder that holds the clones, under their repositories' names")
    parser.add_argument("--extra", type=Path, default=Path("../data"), help="where to write (default: %(default)s)")
    args = parser.parse_args()
    wanted = {name: source for name, source in SETS.items() if not (args.extra / name / "annotations.json").exists()}
    if missing := [
        repository for repository, _ in wanted.values() if not (args.clones / Path(repository).name).is_dir()
    ]:
        parser.exit(1, f"{parser.prog}: first clone these into {args.clones}: {' '.join(missing)}\n")
    for name, (repository, read) in wanted.items():
        print(name, flush=True)
        write_set(args.extra / name, read(args.clones / Path(repository).name))


if __name__ == "__main__":
    main()
