"""Rebuilds models/torso.safetensors, with the `person` model: python offline/recipes/torso.py"""

from __future__ import annotations

from recap_offline.datasets.limbs import TORSO
from recap_offline.shape_flow.appearance import Scale
from recap_offline.training.people_outlines import build_outline
from recap_offline.training.recipe import Job, run_recipe

LANDMARKS = 24
SCALES = (
    Scale(("limb",), side=7, reach=0.9, error=0.35),
    Scale(("limb", "contrast", "edges"), side=7, reach=0.4, error=0.15),
)


def build(job: Job) -> None:
    """Build the torso's outline model."""
    build_outline(job, TORSO, LANDMARKS, SCALES)


if __name__ == "__main__":
    run_recipe("torso", build)
