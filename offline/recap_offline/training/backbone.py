"""Pre-training the compact backbone's point map on renders."""

from __future__ import annotations

from pathlib import Path

import numpy as np
from torch import Tensor
from torch.nn import functional

from recap_offline.training.cache import TokenCache
from recap_offline.training.loop import Schedule, fit
from recap_offline.training.render_losses import point_loss, rendered_cloud
from recap_ros.objects.network.backbone import CompactBackbone


def train_backbone(backbone: CompactBackbone, cache: TokenCache, schedule: Schedule, checkpoint: Path) -> None:
    """Learn points and masks from a cache of `shape_sample`s."""

    def losses(rng: np.random.Generator, _done: float) -> dict[str, Tensor]:
        batch = cache.draw(rng, schedule.batch)
        points, logits = backbone(batch["tokens"])
        cloud = rendered_cloud(batch)
        return {
            "points": point_loss(points, cloud),
            "mask": functional.binary_cross_entropy_with_logits(logits, cloud.mask),
        }

    fit(backbone, losses, schedule, checkpoint)
