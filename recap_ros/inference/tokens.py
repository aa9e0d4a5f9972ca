"""The encoder's settings. Every shipped head was trained on exactly these tokens."""

ENCODER = "facebook/dinov2-small"
REVISION = "ed25f3a31f01632728cabb09d1542f84ab7b0056"
PATCH = 14
WIDTH = 384

TAPS = (4, 8, 12)
"""The layers whose normalised outputs, side by side, make a token."""
TOKEN_WIDTH = WIDTH * len(TAPS)

CROP_CELLS = 16
CROP = CROP_CELLS * PATCH
"""The side of the square crop in which one object or person is read, in pixels."""

SEARCH_CELLS = 400
"""The most tokens that a search spends on a whole frame."""
