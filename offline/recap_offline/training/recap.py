"""ReCAP's objective on samples with poses, such as renders."""

from __future__ import annotations

import numpy as np
import torch
from scipy.spatial.transform import Rotation
from torch import Tensor, nn

from recap_offline.training import render_losses
from recap_offline.training.alignment_losses import Jointed, Template, alignment_losses
from recap_offline.training.cache import Batch, drop_channels
from recap_ros.geometry.kinematics import MIRROR
from recap_ros.objects.category import Category
from recap_ros.objects.layout import LayoutSpace
from recap_ros.objects.network.pose_head import Aligned
from recap_ros.objects.network.recap import Prediction, Recap

_FIXED_POINT_WEIGHT = 0.1
_POINT_WEIGHT = 2.0
_ALIGNMENT_WEIGHT = 0.02
"""The weight of the self-supervised terms beside the supervised ones."""
_ALIGNED_SHARE = 0.1
_ALIGNED_POINTS = 256
_OBJECT_HALVINGS = 4


class RecapObjective(nn.Module):
    """The network with the template that only training needs, and the losses of one batch."""

    axes: Tensor
    mirror: Tensor
    layout_mean: Tensor
    to_shape: Tensor

    def __init__(self, network: Recap, category: Category, space: LayoutSpace) -> None:
        super().__init__()
        self.network, self.category = network, category
        self.template = Template(category, network.own.head.summarise.out_features)
        usual = category.articulate(space.mean, np.zeros(len(category.joints)))
        constants = {
            "axes": [usual.axes, usual.mirrored().axes],
            "mirror": [np.ones(3), MIRROR],
            "layout_mean": space.mean,
            "to_shape": space.inverse,
        }
        for name, value in constants.items():
            self.register_buffer(name, torch.tensor(np.array(value, np.float32)), persistent=False)

    def forward(self, batch: Batch, rng: np.random.Generator, done: float) -> dict[str, Tensor]:
        """The weighted loss terms, `done` being the share of the training that is over."""
        matrices = Rotation.from_quat(rng.normal(size=(len(batch["tokens"]), 4))).as_matrix()
        turns = torch.tensor(matrices, dtype=torch.float32).to(self.axes.device)
        object_share = 0.5 ** (1 + int(done * _OBJECT_HALVINGS))
        scales = 0.9 + 0.2 * torch.rand(len(turns), 1, 1, device=turns.device)
        prediction = self.network.predict(drop_channels(batch["tokens"], 0.05), turns * scales)
        with torch.autocast(turns.device.type, enabled=False):
            cloud = render_losses.rendered_cloud(batch)
            aligned, terms = self._supervised(prediction, cloud, batch, turns, scales)
            few = slice(max(round(_ALIGNED_SHARE * len(turns)), 1))
            points, labels = sample_cloud(prediction, cloud.mask, few)
            points = points @ aligned.rotation[few].transpose(1, 2) + aligned.translation[few, None]
            observed = Jointed(points, labels, aligned.pivots[few], aligned.directions[few], aligned.states[few])
            translation, summary = aligned.translation[few], prediction.candidates.summary[few]
            own = alignment_losses(observed, translation, summary, self.template, self.category, object_share)
            return terms | {
                "fixed_point": _FIXED_POINT_WEIGHT * prediction.drift,
                "points": _POINT_WEIGHT
                * render_losses.point_loss(prediction.points, cloud, self.network.backbone.normalised),
                "alignment": _ALIGNMENT_WEIGHT * torch.stack(list(own.values())).sum(),
            }

    def _supervised(
        self, prediction: Prediction, cloud: render_losses.Cloud, batch: Batch, turns: Tensor, scales: Tensor
    ) -> tuple[Aligned, dict[str, Tensor]]:
        """The pose at the anchor that is nearest to the true rotation, and the labels' terms."""
        head, side = self.network.own.head, batch["mirrored"].long()
        terms, lens_from_base = render_losses.dense_losses(prediction.dense, cloud, batch)
        rotation = (turns @ lens_from_base[:, :3, :3]).transpose(1, 2)
        angles = render_losses.anchor_angles(head.anchors, rotation)
        aligned = head.align(prediction.candidates, angles.argmin(1))
        pivots = render_losses.joint_pivots(cloud, lens_from_base, batch["layout"] * self.mirror[side, None, None])
        shape = (batch["layout"] - self.layout_mean).flatten(1) @ self.to_shape.T
        terms |= render_losses.anchor_losses(prediction.candidates, angles, rotation)
        terms |= render_losses.joint_losses(
            aligned, scales * pivots @ lens_from_base[:, :3, :3], self.axes[side], batch["states"], shape
        )
        if self.category.handles:
            terms |= render_losses.handle_loss(prediction.dense, batch)
        if self.category.mirrors:
            terms |= render_losses.mirror_loss(aligned, batch)
        return aligned, terms


def sample_cloud(prediction: Prediction, mask: Tensor, few: slice) -> tuple[Tensor, Tensor]:
    """Random points of the head's cloud that lie on the mask, with their soft part labels."""
    chosen = torch.multinomial(mask[few, ::2, ::2].flatten(1) + 1e-9, _ALIGNED_POINTS, replacement=True)[..., None]
    labels = prediction.dense.logits[few, ::2, ::2, 1:].flatten(1, 2).softmax(-1)
    return prediction.candidates.cloud[few].take_along_dim(chosen, 1), labels.take_along_dim(chosen, 1)
