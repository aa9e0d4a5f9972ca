"""Finding and checking the image that a label file speaks of."""

from __future__ import annotations

import os
import unicodedata
import warnings
from pathlib import Path, PureWindowsPath

import PIL.Image
from PIL.ExifTags import Base

from recap_ros.errors import RecapError
from recap_ros.frame import check_size
from recap_ros.io.images import IMAGE_SUFFIXES

_ON_ITS_SIDE = (5, 6, 7, 8)
"""EXIF orientations that swap width and height."""


class PhotoFinder:
    """Looks in the folder `images` if there is one, else where labelling tools put images beside their files."""

    def __init__(self, images: Path | None) -> None:
        if images and not images.is_dir():
            raise RecapError(f"there is no image folder {images}")
        self._images = images
        self._listings: dict[Path, dict[str, list[Path]]] = {}

    def named(self, labels: Path, name: str) -> Path:
        """The image that the file `labels` calls `name`; where it should be, if it is missing."""
        # macOS writes accents apart from their letters.
        written = [PureWindowsPath(x) for x in (name, *(unicodedata.normalize(form, name) for form in ("NFC", "NFD")))]
        paths = dict.fromkeys([*(x.as_posix() for x in written), *(x.name for x in written)])
        places = [folder / path for path in paths for folder in self._folders(labels)]
        return next(filter(os.path.isfile, places), places[0])

    def by_stem(self, labels: Path, stem: str) -> Path:
        """The image of any type whose name is `stem`, other than the file `labels` itself."""
        for folder in self._folders(labels):
            found = [path for path in self._listing(folder).get(stem, []) if not path.samefile(labels)]
            if len(found) > 1:
                raise RecapError(f"it may belong to {found[0]} or {found[1]}")
            if found:
                return found[0]
        raise RecapError(f"its image {stem}.* is missing")

    def _folders(self, labels: Path) -> list[Path]:
        if self._images:
            return [self._images]
        here, above = labels.parent, labels.resolve().parent.parent
        # COCO's own annotations/instances_val2017.json goes with val2017/.
        subset = labels.stem.rpartition("_")[2]
        return [here, here / "images", above / "images", above / "images" / subset, above / subset]

    def _listing(self, folder: Path) -> dict[str, list[Path]]:
        if folder not in self._listings:
            listing = self._listings[folder] = {}
            for path in sorted(folder.glob("*")):
                if path.suffix.lower() in IMAGE_SUFFIXES and path.is_file():
                    listing.setdefault(path.stem, []).append(path)
        return self._listings[folder]


def checked_size(path: Path, labelled: tuple[int, int] | None) -> tuple[int, int]:
    """The upright width and height of an image that is whole, and of the size at which it was `labelled`."""
    try:
        with warnings.catch_warnings(), PIL.Image.open(path) as picture:
            warnings.simplefilter("ignore")
            width, height = picture.size
            check_size(width, height)
            if picture.getexif().get(Base.Orientation) in _ON_ITS_SIDE:
                width, height = height, width
            # A JPEG then decodes at an eighth of its size, which still shows that it is whole.
            picture.draft("L", (1, 1))
            picture.load()
    except FileNotFoundError as error:
        raise RecapError(f"its image {path} is missing") from error
    except (OSError, SyntaxError, ValueError, PIL.Image.DecompressionBombError) as error:
        raise RecapError(f"its image {path} is damaged, or not an image") from error
    if labelled and labelled != (width, height):
        raise RecapError(f"it is labelled at {labelled[0]}x{labelled[1]}, but {path} is {width}x{height}")
    return width, height
