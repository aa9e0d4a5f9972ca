"""Where overlays go, and the guard that keeps any output off an input."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from recap_ros.arrays import Image
from recap_ros.errors import RecapError
from recap_ros.io.images import IMAGE_SUFFIXES, write_image
from recap_ros.io.shot import Shot
from recap_ros.io.sources import Source
from recap_ros.io.videos import VIDEO_SUFFIXES, VideoWriter


def refuse_overwrite(path: Path, inputs: Iterable[Path]) -> None:
    """Refuse an output that is one of the inputs, under any name."""
    if path.exists() and any(other.exists() and path.samefile(other) for other in inputs):
        raise RecapError(f"{path} is an input; choose another output")


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Make the folder of `path`, and report a failure to write as the user's to mend."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        raise RecapError(f"cannot write {path}: {error.strerror or error}") from error


class OverlayWriter:
    """Writes to one image, to one video, or to a folder: a JPEG for each image and an MP4 for each other source."""

    def __init__(self, path: Path, sources: Sequence[Source]) -> None:
        self._path = path
        self._inputs = [file for source in sources for file in source.inputs]
        self._taken = {str(file.resolve()).casefold() for file in self._inputs}
        self._suffix = "" if path.is_dir() else path.suffix.lower()
        self._video: tuple[VideoWriter, Path] | None = None
        self._source: Source | None = None
        with writing(path):
            self._check(sources)

    def _check(self, sources: Sequence[Source]) -> None:
        path, videos = self._path, " ".join(VIDEO_SUFFIXES)
        refuse_overwrite(path, self._inputs)
        if not self._suffix:
            if any(path.resolve() == Path(source.name).resolve() for source in sources):
                raise RecapError(f"{path} is an input; choose another folder for the overlays")
            path.mkdir(exist_ok=True)
        elif self._suffix in IMAGE_SUFFIXES:
            if [(source.kind, len(source.files)) for source in sources] != [("images", 1)]:
                raise RecapError(f"{path} holds one picture, but there are more; name a folder or a video ({videos})")
        elif self._suffix not in VIDEO_SUFFIXES:
            raise RecapError(f"cannot write '{self._suffix}' files; name an image, a video ({videos}) or a folder")

    def write(self, source: Source, shot: Shot, overlay: Image, stamp: float) -> None:
        """Add the overlay of a shot. In a video, `stamp` sets the pace."""
        if self._suffix in IMAGE_SUFFIXES or (not self._suffix and source.kind == "images"):
            path = self._path if self._suffix else self._free_path(shot, ".jpg")
            with writing(path):
                write_image(path, overlay)
            return
        if self._video is None or (not self._suffix and source is not self._source):
            self.close()
            path = self._path if self._suffix else self._free_path(shot, ".mp4")
            self._video, self._source = (VideoWriter(path), path), source
        with writing(self._video[1]):
            self._video[0].write(overlay, stamp)

    def close(self) -> None:
        """Finish the video, if one is open."""
        video, self._video = self._video, None
        if video is not None:
            with writing(video[1]):
                video[0].close()

    def _free_path(self, shot: Shot, suffix: str) -> Path:
        stem = f"{Path(shot.source).resolve().stem}_overlay"
        names = itertools.chain([stem], (f"{stem}_{number}" for number in itertools.count(2)))
        paths = (self._path.resolve() / (name + suffix) for name in names)
        path = next(path for path in paths if str(path.resolve()).casefold() not in self._taken)
        self._taken.add(str(path.resolve()).casefold())
        return path
