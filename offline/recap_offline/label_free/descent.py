"""The paper's own way to learn without labels: gradient descent on its losses, with a template of free points."""

from __future__ import annotations

import numpy as np
import torch
from scipy.spatial.transform import Rotation
from torch import Tensor, nn
from torch.nn import functional

from recap_offline.training import alignment_losses as losses
from recap_offline.training.cache import Batch
from recap_offline.training.recap import sample_cloud
from recap_ros.objects.category import Category
from recap_ros.objects.network.clouds import shares
from recap_ros.objects.network.recap import Recap

_FIXED_POINT_WEIGHT = 0.1
_HOLD_WEIGHT = 10.0
_OBJECT_HALVINGS = 4


class PaperObjective(nn.Module):
    """Eq. 13 on a batch's `tokens` and `mask`. The cloud is held to the frozen one, or it would become the template."""

    def __init__(self, network: Recap, category: Category) -> None:
        super().__init__()
        self.network, self.category = network, category
        self.template = losses.Template(category, network.own.head.summarise.out_features)

    def forward(self, batch: Batch, rng: np.random.Generator, done: float) -> dict[str, Tensor]:
        """The weighted loss terms, `done` being the share of the training that is over."""
        tokens, mask = batch["tokens"], batch["mask"].float()
        maps = Rotation.from_quat(rng.normal(size=(len(mask), 4))).as_matrix() * rng.uniform(
            0.9, 1.1, (len(mask), 1, 1)
        )
        prediction = self.network.predict(tokens, torch.tensor(maps, dtype=torch.float32, device=mask.device))
        frozen, candidates, logits = self.network.backbone(tokens)[0], prediction.candidates, prediction.dense.logits
        with torch.autocast(mask.device.type, enabled=False):
            points, labels = sample_cloud(prediction, mask, slice(None))
            distances = losses.anchor_distances(candidates, points, self.template.points)
            aligned = self.network.own.head.align(candidates, distances.argmin(1))
            points = points @ aligned.rotation.transpose(1, 2) + aligned.translation[:, None]
            observed = losses.Jointed(points, labels, aligned.pivots, aligned.directions, aligned.states)
            share = 0.5 ** (1 + int(done * _OBJECT_HALVINGS))
            terms = losses.alignment_losses(
                observed, aligned.translation, candidates.summary, self.template, self.category, share
            )
            return terms | {
                "anchor": losses.anchor_score_loss(candidates.scores, distances),
                "fixed_point": _FIXED_POINT_WEIGHT * prediction.drift,
                "hold": _HOLD_WEIGHT
                * ((prediction.points - frozen).flatten(1, 2).abs() * shares(mask)).sum((1, 2)).mean(),
                "mask": functional.binary_cross_entropy_with_logits(
                    logits[..., 1:].logsumexp(-1) - logits[..., 0], mask
                ),
            }
