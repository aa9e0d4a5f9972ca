"""Image files."""

from __future__ import annotations

from pathlib import Path

import cv2
import numpy as np

from recap_ros.arrays import Image
from recap_ros.errors import RecapError


def read_image(path: Path) -> Image:
    """A photo as upright RGB bytes, whatever its depth, channels or EXIF rotation."""
    try:
        image = cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_COLOR)
    except (OSError, cv2.error) as error:
        raise RecapError(f"cannot read {path}: {getattr(error, 'strerror', None) or 'not an image'}") from error
    if image is None:
        raise RecapError(f"cannot read {path}: not an image, or damaged")
    return np.asarray(cv2.cvtColor(image, cv2.COLOR_BGR2RGB))
