"""The folder that `recap annotate` writes: LabelMe files, with `masks` and `overlays` beside them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from itertools import count
from pathlib import Path

import numpy as np

from recap_offline.annotation.prompts import Traced
from recap_offline.curves.labelme import write_labelme
from recap_offline.curves.marks import Sheet
from recap_ros.arrays import Image
from recap_ros.errors import RecapError
from recap_ros.io.canvas import WHITE, Canvas
from recap_ros.io.images import write_image

_COLOUR = (60, 255, 140)


class LabelFolder:
    """A folder that is new or empty, since its files may have been mended by hand."""

    def __init__(self, path: Path) -> None:
        if (real := path.resolve()).exists() and (not real.is_dir() or any(real.iterdir())):
            raise RecapError(f"{path} exists, and is not overwritten; name a new folder with --output")
        self._path = path
        self._stems: set[str] = set()

    def add(self, source: Path, image: Image, objects: Sequence[Traced]) -> None:
        """Write one photo's objects, which are numbered from 1."""
        names = (f"{source.stem.lstrip('.')}{f'-{number}' * (number > 1)}" for number in count(1))
        stem = next(name for name in names if name.lower() not in self._stems)
        self._stems.add(stem.lower())
        marks = [replace(mark, group=str(number)) for number, x in enumerate(objects, 1) for mark in x.marks]
        canvas = Canvas(image)
        for mark in marks:
            if mark.is_curve:
                canvas.lines(mark.points[None], _COLOUR, 2, closed=mark.kind == "polygon")
            else:
                for point in mark.points:
                    canvas.dot(point, WHITE, 3)
        pictures = {f"masks/{stem}.{number}.png": x.mask * np.uint8(255) for number, x in enumerate(objects, 1)}
        try:
            for name, picture in (pictures | {f"overlays/{stem}.jpg": canvas.image}).items():
                (self._path / name).parent.mkdir(parents=True, exist_ok=True)
                write_image(self._path / name, picture)
            write_labelme(self._path / f"{stem}.json", Sheet(source, image.shape[1::-1], marks), "by recap annotate")
        except OSError as error:
            raise RecapError(f"cannot write to {self._path}: {error.strerror}") from error
