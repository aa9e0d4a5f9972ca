"""Array aliases for annotations."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
"""Any array; docstrings give the shape."""

Image = NDArray[np.uint8]
"""(height, width, 3) RGB bytes."""
