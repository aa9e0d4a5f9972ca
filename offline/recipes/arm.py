"""Rebuilds models/arm.safetensors, with the `person` model: python offline/recipes/arm.py"""

from __future__ import annotations

from recap_offline.datasets.limbs import ARM
from recap_offline.shape_flow.appearance import Scale
from recap_offline.training.people_outlines import build_outline
from recap_offline.training.recipe import Job, run_recipe

LANDMARKS = 29
SCALES = (
    Scale(("limb",), side=7, reach=1.5, error=0.6),
    Scale(("limb", "contrast", "edges"), side=7, reach=0.7, error=0.3),
    Scale(("limb", "contrast", "edges"), side=7, reach=0.4, error=0.12),
)


def build(job: Job) -> None:
    """Build the arm's outline model."""
    build_outline(job, ARM, LANDMARKS, SCALES)


if __name__ == "__main__":
    run_recipe("arm", build)
