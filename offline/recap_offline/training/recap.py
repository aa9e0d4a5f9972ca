"""Training ReCAP for one category."""

from __future__ import annotations

from pathlib import Path

import numpy as np
import torch
from scipy.spatial.transform import Rotation
from torch import Tensor, nn
from torch.nn import functional

from recap_offline.training import render_losses
from recap_offline.training.alignment_losses import Jointed, Template, alignment_losses, best_fitting_anchor
from recap_offline.training.cache import Batch, TokenCache, drop_channels
from recap_offline.training.loop import Schedule, fit
from recap_ros.objects.category import Category
from recap_ros.objects.layout import LayoutSpace
from recap_ros.objects.network.pose_head import Aligned, Candidates
from recap_ros.objects.network.recap import Prediction, Recap

_FIXED_POINT_WEIGHT = 0.1
_POINT_WEIGHT = 2.0
_ALIGNMENT_WEIGHT = 0.02
"""The weight of the self-supervised terms beside the supervised ones."""
_ALIGNED_SAMPLES = 24
_ALIGNED_POINTS = 256
_OBJECT_HALVINGS = 4


class RecapObjective(nn.Module):
    """The network with the template that only training needs, and the losses of one batch.

    Without `supervised`, only the batch's masks and depth are read: the paper's loss, with its cloud held to the depth.
    """

    axes: Tensor
    layout_mean: Tensor
    to_shape: Tensor

    def __init__(self, network: Recap, category: Category, space: LayoutSpace, supervised: bool = True) -> None:
        super().__init__()
        self.network, self.category, self.supervised = network, category, supervised
        self.template = Template(category, network.own.head.summarise.out_features)
        constants = {
            "axes": [joint.axis for joint in category.joints],
            "layout_mean": space.mean,
            "to_shape": space.inverse,
        }
        for name, value in constants.items():
            self.register_buffer(name, torch.tensor(np.array(value, np.float32)), persistent=False)

    def forward(self, batch: Batch, rng: np.random.Generator, done: float) -> dict[str, Tensor]:
        """The weighted loss terms, `done` being the share of the training that is over."""
        device, count = batch["tokens"].device, len(batch["tokens"])
        turns = torch.tensor(Rotation.from_quat(rng.normal(size=(count, 4))).as_matrix(), dtype=torch.float32).to(
            device
        )
        scales = 0.9 + 0.2 * torch.rand(count, 1, 1, device=device)
        prediction = self.network.predict(drop_channels(batch["tokens"], 0.05), turns * scales)
        with torch.autocast(device.type, enabled=False):
            cloud = render_losses.rendered_cloud(batch)
            terms = {
                "fixed_point": _FIXED_POINT_WEIGHT * prediction.drift,
                "points": _POINT_WEIGHT * render_losses.point_loss(prediction.points, cloud),
            }
            few = slice(_ALIGNED_SAMPLES if self.supervised else None)
            points, labels = _sample_cloud(prediction, cloud.mask, few)
            if self.supervised:
                aligned = self._supervise(prediction, cloud, batch, turns, scales, terms)
            else:
                aligned = self._self_select(prediction, cloud, points, terms)
            aligned = Aligned(*(field[few] for field in aligned))
            points = points @ aligned.rotation.transpose(1, 2) + aligned.translation[:, None]
            observed = Jointed(points, labels, aligned.pivots, aligned.directions, aligned.states)
            summary, object_share = prediction.candidates.summary[few], 0.5 ** (1 + int(done * _OBJECT_HALVINGS))
            own = alignment_losses(observed, aligned.translation, summary, self.template, self.category, object_share)
        weight = _ALIGNMENT_WEIGHT if self.supervised else 1.0
        return terms | {"alignment": weight * torch.stack(list(own.values())).sum()}

    def _supervise(
        self,
        prediction: Prediction,
        cloud: render_losses.Cloud,
        batch: Batch,
        turns: Tensor,
        scales: Tensor,
        terms: dict[str, Tensor],
    ) -> Aligned:
        """Add the labels' terms, and go on with the anchor that is nearest to the true rotation."""
        head = self.network.own.head
        dense_terms, lens_from_base = render_losses.dense_losses(prediction.dense, cloud, batch)
        rotation = (turns @ lens_from_base[:, :3, :3]).transpose(1, 2)
        angles = render_losses.anchor_angles(head.anchors, rotation)
        aligned = head.align(prediction.candidates, angles.argmin(1))
        pivots = scales * render_losses.joint_pivots(cloud, lens_from_base, batch["layout"]) @ lens_from_base[:, :3, :3]
        shape = (batch["layout"] - self.layout_mean).flatten(1) @ self.to_shape.T
        terms |= dense_terms | render_losses.anchor_losses(prediction.candidates, angles, rotation)
        terms |= render_losses.joint_losses(aligned, pivots, self.axes, batch["states"], shape)
        return aligned

    def _self_select(
        self, prediction: Prediction, cloud: render_losses.Cloud, points: Tensor, terms: dict[str, Tensor]
    ) -> Aligned:
        """Add the mask's and the anchor scores' terms, and go on with the anchor that fits the template best."""
        candidates: Candidates = prediction.candidates
        anchor = best_fitting_anchor(candidates, points, self.template.points)
        logits = prediction.dense.logits
        on_object = logits[..., 1:].logsumexp(-1) - logits[..., 0]
        terms["mask"] = functional.binary_cross_entropy_with_logits(on_object, cloud.mask)
        terms["anchor"] = functional.cross_entropy(candidates.scores, anchor)
        return self.network.own.head.align(candidates, anchor)


def _sample_cloud(prediction: Prediction, mask: Tensor, few: slice) -> tuple[Tensor, Tensor]:
    """Random points of the head's cloud that lie on the mask, with their soft part labels."""
    chosen = torch.multinomial(mask[few, ::2, ::2].flatten(1) + 1e-9, _ALIGNED_POINTS, replacement=True)[..., None]
    labels = prediction.dense.logits[few, ::2, ::2, 1:].flatten(1, 2).softmax(-1)
    return prediction.candidates.cloud[few].take_along_dim(chosen, 1), labels.take_along_dim(chosen, 1)


def train_recap(objective: RecapObjective, cache: TokenCache, schedule: Schedule, checkpoint: Path) -> None:
    """Train on a cache of `object_sample`s."""
    fit(objective, lambda rng, done: objective(cache.draw(rng, schedule.batch), rng, done), schedule, checkpoint)
