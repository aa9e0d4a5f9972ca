"""ReCAP's self-supervised losses, after OP-Align. They need no pose or part label.

The observed cloud X, once aligned, must match a learned template Y as a whole and part by part.
"""

from __future__ import annotations

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from recap_ros.geometry.kinematics import JointType
from recap_ros.inference.network.layers import mlp, zeroed
from recap_ros.objects.category import Category
from recap_ros.objects.network.clouds import MEAN_RADIUS, rotation_matrices
from recap_ros.objects.network.pose_head import Candidates

WEIGHTS = {
    "object": 10.0,
    "part": 10.0,
    "offset": 10.0,
    "density": 200.0,
    "balance": 10.0,
    "rest": 10.0,
    "pivot": 0.1,
    "shared_part": 10.0,
    "axes": 1.0,
    "centre": 1.0,
    "translation": 1.0,
}
_TO_TEMPLATE, _FROM_TEMPLATE, _OFFSET = 30.0, 120.0, 60.0
"""Temperatures, for clouds of mean radius 0.5."""
_FROM_TEMPLATE_SHARE = 0.25
_LEAST_PART, _LEAST_LABEL = 0.05, 0.01
_DENSITY_NEIGHBOURS, _PIVOT_NEIGHBOURS = 64, 8
_ANCHOR_POINTS = 64


class Jointed(NamedTuple):
    """Clouds (B, N, 3) with soft part `labels` (B, N, parts), and joints: `pivots`, `directions` and `states`."""

    points: Tensor
    labels: Tensor
    pivots: Tensor
    directions: Tensor
    states: Tensor


class Template(nn.Module):
    """The category's learned cloud with its parts and joints, which each instance may displace a little.

    All instances share its joints, so the spread of their directions over a batch needs no term of its own.
    """

    rest: Tensor

    def __init__(self, category: Category, summary_width: int, count: int = 512) -> None:
        super().__init__()
        self.points = nn.Parameter(MEAN_RADIUS * functional.normalize(torch.randn(count, 3), dim=-1))
        self.code = nn.Linear(summary_width, 16)
        self.offset = mlp(3 + 16, 64, 3)
        zeroed(self.offset[-1])
        self.label = mlp(3, 64, len(category.parts))
        self.pivots = nn.Parameter(torch.zeros(len(category.joints), 3))
        self.directions = nn.Parameter(torch.tensor([joint.axis for joint in category.joints], dtype=torch.float32))
        self.register_buffer("rest", torch.tensor([float(joint.rest) for joint in category.joints]))
        self.states = nn.Parameter(self.rest.clone())

    def forward(self, summary: Tensor) -> Jointed:
        """The template for each instance's (B, width) summary."""
        batch = len(summary)
        points = self.points.expand(batch, -1, -1)
        code = self.code(summary)[:, None].expand(-1, len(self.points), -1)
        return Jointed(
            points + self.offset(torch.cat([points, code], -1)),
            self.label(8 * self.points).softmax(-1).expand(batch, -1, -1),
            self.pivots.expand(batch, -1, -1),
            functional.normalize(self.directions, dim=-1).expand(batch, -1, -1),
            self.states.expand(batch, -1),
        )


def squared_distances(first: Tensor, second: Tensor) -> Tensor:
    """(..., N, M) between clouds (..., N, 3) and (..., M, 3)."""
    lengths = first.square().sum(-1)[..., None] + second.square().sum(-1)[..., None, :]
    return (lengths - 2 * first @ second.transpose(-1, -2)).clamp(min=1e-12)


def saturating_chamfer(
    cloud: Tensor, template: Tensor, cloud_weights: Tensor | float = 1.0, template_weights: Tensor | float = 1.0
) -> Tensor:
    """D(X, Y) + D(Y, X) / 4, where a point far from the other cloud costs at most its weight."""
    distances = squared_distances(cloud, template)
    forth = cloud_weights * (1 - torch.exp(-_TO_TEMPLATE * distances.amin(-1)))
    back = template_weights * (1 - torch.exp(-_FROM_TEMPLATE * distances.amin(-2)))
    return forth.mean() + _FROM_TEMPLATE_SHARE * back.mean()


@torch.no_grad()
def anchor_distances(candidates: Candidates, cloud: Tensor, template: Tensor) -> Tensor:
    """How near (B, 60) each anchor brings a subsample of `cloud` (B, N, 3) to the template. The least wins (Eq. 12)."""
    moved = cloud[:, None, :_ANCHOR_POINTS] @ candidates.rotations.transpose(2, 3) + candidates.translations[:, :, None]
    return squared_distances(moved, template).amin(-1).sqrt().mean(-1)


def anchor_score_loss(scores: Tensor, distances: Tensor) -> Tensor:
    """The distance to expect of an anchor that is drawn by its score."""
    return (scores.softmax(1) * distances).sum(1).mean()


def shortest_rotation(source: Tensor, target: Tensor) -> Tensor:
    """The (..., 3, 3) rotations that take unit vectors (..., 3) onto others by the least angle."""
    axis = torch.linalg.cross(source, target)
    sine = (axis.square().sum(-1, keepdim=True) + 1e-12).sqrt()
    return rotation_matrices(axis / sine * torch.atan2(sine, (source * target).sum(-1, keepdim=True)))


def part_copies(observed: Jointed, template: Jointed, joint: int, kind: JointType) -> tuple[Tensor, Tensor]:
    """The observed cloud laid onto the template's joint: once as its base would be, and once as its moving part."""
    direction, pivot = template.directions[:, joint], template.pivots[:, None, joint]
    turn = shortest_rotation(observed.directions[:, joint], direction)
    local = (observed.points - observed.pivots[:, None, joint]) @ turn.transpose(1, 2)
    motion = (template.states - observed.states)[:, joint, None] * direction
    moved = local @ rotation_matrices(motion).transpose(1, 2) if kind == "revolute" else local + motion[:, None]
    return local + pivot, moved + pivot


def density_spread(points: Tensor) -> Tensor:
    """The variance over a cloud (N, 3) of the distance to the k-th neighbour, averaged over k."""
    count = min(_DENSITY_NEIGHBOURS + 1, len(points))
    return squared_distances(points, points).topk(count, largest=False).values[:, 1:].sqrt().var(0).mean()


def pivot_distance(shape: Jointed) -> Tensor:
    """A saturating cost of pivots that lie away from their cloud. It moves the pivots, not the cloud."""
    nearest = squared_distances(shape.pivots, shape.points.detach()).topk(_PIVOT_NEIGHBOURS, largest=False).values
    return (1 - torch.exp(-_TO_TEMPLATE * nearest.sqrt().mean(-1).square())).mean()


def imbalance(observed: Jointed, template: Jointed) -> Tensor:
    """Hinge costs of a part that nearly vanishes from the template, and of a point that rules a part out."""
    small = functional.relu(_LEAST_PART - template.labels.mean(1)).mean()
    return small + sum(functional.relu(_LEAST_LABEL - x.labels.amin(-1)).mean() for x in (observed, template))


def disagreement(copies: Tensor) -> Tensor:
    """The squared differences between the joints' copies (J, ...) of one thing, averaged over all pairs of joints."""
    return 2 * (copies - copies.mean(0)).square().sum(0) / max(len(copies) - 1, 1)


def alignment_losses(
    observed: Jointed, translation: Tensor, summary: Tensor, template: Template, category: Category, object_share: float
) -> dict[str, Tensor]:
    """The weighted terms. `object_share` is the whole-object term's share; the parts' term gets the rest."""
    fitted = template(summary)
    copies = [part_copies(observed, fitted, index, joint.type) for index, joint in enumerate(category.joints)]
    bases = torch.stack([base for base, _ in copies])
    by_part = [bases, *(moved for _, moved in copies)]
    part_terms = [
        saturating_chamfer(points, fitted.points, observed.labels[..., part], fitted.labels[..., part])
        for part, points in enumerate(by_part)
    ]
    terms = {
        "object": object_share * saturating_chamfer(observed.points, fitted.points),
        "part": (1 - object_share) * torch.stack(part_terms).sum(),
        "offset": (1 - torch.exp(-_OFFSET * (fitted.points - template.points).square().sum(-1))).mean(),
        "density": density_spread(template.points),
        "balance": imbalance(observed, fitted),
        "rest": (template.states - template.rest).square().mean(),
        "pivot": pivot_distance(observed) + pivot_distance(fitted),
        "shared_part": disagreement(bases).sum(-1).mean(),
        "axes": disagreement(shortest_rotation(observed.directions, fitted.directions).transpose(0, 1)).mean(),
        "centre": template.points.mean(0).square().sum(),
        "translation": translation.square().sum(-1).mean(),
    }
    return {name: WEIGHTS[name] * term for name, term in terms.items()}
