"""The embedded clip, which the project rendered: a laptop that opens and a figure that moves its arms."""

from pathlib import Path

CLIP = Path(__file__).with_name("clip.mp4")
TRUTH = Path(__file__).with_name("truth.json")
"""The clip's camera, and for tests what each frame shows."""
