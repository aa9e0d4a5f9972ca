"""Rebuilds models/leg.safetensors, with the `person` model: python offline/recipes/leg.py"""

from __future__ import annotations

from recap_offline.datasets.limbs import LEG
from recap_offline.shape_flow.appearance import Scale
from recap_offline.training.people_outlines import build_outline
from recap_offline.training.recipe import Job, run_recipe

LANDMARKS = 29
SCALES = (
    Scale(("limb",), side=7, reach=1.5, error=0.6),
    Scale(("limb", "contrast", "edges"), side=7, reach=0.7, error=0.3),
)


def build(job: Job) -> None:
    """Build the leg's outline model."""
    build_outline(job, LEG, LANDMARKS, SCALES)


if __name__ == "__main__":
    run_recipe("leg", build)
