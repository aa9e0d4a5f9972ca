"""The optimal-step non-rigid ICP of Amberg et al.: an affine map for each vertex, under a stiffness that is relaxed.

Each step is the exact minimum for its matches. Gaps count across a curve, so that points can slide along it.
"""

from __future__ import annotations

from collections.abc import Sequence

import torch
from torch import Tensor

from recap_offline.shape_flow import icp
from recap_offline.shape_flow.shapes import Clouds, batches, squared, unit

_STAGES = ((1e-1, 6, 3), (1e-2, 12, 6), (3e-3, 18, 5), (1e-3, 24, 6), (1e-4, 40, 5), (1e-5, 56, 3))
"""The stiffness, the number of the softest modes that may move, and the number of steps."""
_TRIAL_STAGES = ((1e-1, 6, 2), (1e-2, 10, 3), (1e-3, 16, 3))
_TRIAL_POINTS = 48
_TRIALS = 3
_CONSENSUS = 0.4
"""How much a rotation that all other shapes share lowers the logarithm of a trial's energy."""

_REACH = 0.25
"""Of the stiffness between vertices, in the reference's radii."""
_APART = 0.5
"""Curves of different channels, such as two lips, are tied as loosely as if they lay this far apart."""
_SHEAR = 0.4
"""The cost of a map that is no similarity, without which a bending limb's sides slide against each other."""
_SLIDING = 0.01
"""The damping of steps along a curve."""
_END_WEIGHT = 2.0


def register(reference: Clouds, clouds: Clouds) -> tuple[Tensor, Tensor, Tensor]:
    """Match a reference to each shape: vertex z lies at `factor * (z + displacement) + shift`.

    Returns the factors and shifts (N,), and the displacements (N, C M + K) of the reference's vertices.
    """
    weights = icp.vertex_weights(reference, clouds)
    centre, variance = icp.moments(reference.vertices, icp.vertex_weights(reference, reference))
    standard = icp.undone(reference, variance.sqrt() + 0j, centre)
    factors, shifts = _best_start(standard, clouds)
    displacements, _ = nicp(standard, icp.undone(clouds, factors, shifts), _STAGES)
    matches = (standard.vertices + displacements) * factors[:, None] + shifts[:, None]
    factors, shifts = icp.similarity(reference.vertices, matches, weights + weights.mean(1, keepdim=True))
    return factors, shifts, (matches - shifts[:, None]) / factors[:, None] - reference.vertices


def _best_start(reference: Clouds, clouds: Clouds) -> tuple[Tensor, Tensor]:
    """Of the similarities that ICP offers, that from which a short NICP does best. Near ties go with the majority."""
    count = max(round(_TRIAL_POINTS / reference.points.shape[1] ** 0.5), 8)
    reference, clouds = reference.thinned(count), clouds.thinned(count)
    factors, shifts = icp.align(reference, clouds, _TRIALS)
    if len(factors) == 1:
        return factors[0], shifts[0]
    owners = torch.arange(factors.numel(), device=factors.device) % len(clouds)
    _, energies = nicp(reference, icp.undone(clouds[owners], factors.flatten(), shifts.flatten()), _TRIAL_STAGES)
    turns, usual = unit(factors), factors.new_ones(())
    for _ in range(4):
        best = ((energies.view_as(turns) + 1e-6).log() - _CONSENSUS * (turns * usual.conj()).real).argmin(0)[None]
        usual = turns.gather(0, best).mean()
    return factors.gather(0, best)[0], shifts.gather(0, best)[0]


def nicp(reference: Clouds, clouds: Clouds, stages: Sequence[tuple[float, int, int]]) -> tuple[Tensor, Tensor]:
    """The displacements (N, C M + K) that take a reference of radius 1 onto aligned shapes, and their energies (N,)."""
    vertices, (_, channels, _) = reference.vertices, reference.points.shape
    modes, costs = (value.to(vertices.device) for value in stiffness_modes(reference.to("cpu")))
    results = []
    for rows in batches(clouds.points, 2 * vertices.numel() * min(len(costs), 2 * stages[-1][1])):
        shapes = clouds[rows]
        weights = icp.vertex_weights(reference, shapes)
        moves = weights.new_zeros(*weights.shape, 2)
        for stiffness, count, steps in stages:
            used = 2 * round(count * channels**0.25)
            basis, prior = modes[..., :used].contiguous(), stiffness * costs[:used]
            for _ in range(steps):
                metrics, pulls, misfit = _data_term(reference, shapes, torch.view_as_complex(moves), weights)
                weighted = metrics[..., :1] * basis[:, None, 0] + metrics[..., 1:] * basis[:, None, 1]
                system = basis.flatten(0, 1).T @ weighted.flatten(1, 2) + prior.diag()
                wanted = (pulls + (metrics * moves[..., None, :]).sum(-1)).flatten(1) @ basis.flatten(0, 1)
                amounts = _solve(system, wanted)
                moves = (amounts @ basis.flatten(0, 1).T).view_as(moves)
        results.append((torch.view_as_complex(moves), misfit + (prior * amounts.square()).sum(1)))
    displacements, energies = zip(*results, strict=True)
    return torch.cat(displacements), torch.cat(energies)


def stiffness_modes(reference: Clouds) -> tuple[Tensor, Tensor]:
    """Displacement fields (V, 2, 2 V) of a shape's vertices, the softest first, and their stiffness energies (2 V,).

    Vertex i maps its surroundings by d_i + a_i e + b_i conj(e), where e is the offset from it. Neighbours' maps must
    agree. The energy is quadratic, so a and b are eliminated, which leaves a Hermitian form in the displacements d.
    """
    vertices, (_, channels, points) = reference.vertices[0], reference.points.shape
    count = len(vertices)
    owners = (torch.arange(count) // points).clamp(max=channels)
    apart = (owners != owners[:, None]) & (owners < channels) & (owners[:, None] < channels)
    edges = (vertices - vertices[:, None]).to(torch.complex128)
    lengths = squared(edges) + torch.where(apart, _APART, _REACH / 4) ** 2
    near = (1 + squared(edges) / _REACH**2) ** -2
    near = near / near.sum()
    # The gap at j under i's map is d_j - (d_i, a_i, b_i) . terms_ij.
    terms, ties = torch.stack([torch.ones_like(edges), edges, edges.conj()]), near / lengths.square()
    form = torch.diag_embed(torch.einsum("pij,qij->pqi", terms.conj() * ties, terms))
    form[:, 0] -= terms.conj() * ties
    form[0, :] -= (terms * ties).mT
    form[0, 0] += ties.sum(0).diag()
    laplacian, identity = (near / lengths).sum(1).diag() - near / lengths, torch.eye(count) / count
    form[1, 1] += 2 * laplacian + 1e-3 * identity
    form[2, 2] += 2 * laplacian + _SHEAR * identity
    form = form.transpose(1, 2).reshape(3 * count, -1)
    mixed = form[count:, :count]
    costs, fields = torch.linalg.eigh(form[:count, :count] - mixed.mH @ torch.linalg.solve(form[count:, count:], mixed))
    pairs = torch.view_as_real(torch.stack([fields, 1j * fields], -1).flatten(1) * count**0.5)
    return pairs.mT.float(), (count * costs.clamp(min=0) + 1e-3).repeat_interleave(2).float()


def _solve(system: Tensor, wanted: Tensor) -> Tensor:
    lower = torch.linalg.cholesky_ex(system).L
    halfway = torch.linalg.solve_triangular(lower, wanted[..., None], upper=False)
    return torch.linalg.solve_triangular(lower.mT, halfway, upper=True)[..., 0]


def _data_term(reference: Clouds, clouds: Clouds, moves: Tensor, weights: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Metrics (N, V, 2, 2) and pulls (N, V, 2), with which steps s cost `s . metric s - 2 s . pull`, and the misfit."""
    size = reference.points.numel()
    ahead, behind = icp.closest(reference.points + moves[:, :size].view_as(clouds.points), reference, clouds)
    reach = squared(clouds.points.diff()).median(-1, keepdim=True).values.sqrt()
    forward = _match_terms(ahead, clouds.ends.gather(-1, ahead.index), reach)
    backward = _match_terms(behind, clouds.ends, reach)
    terms = forward.scatter_add(2, behind.index[..., None].expand_as(backward), backward).flatten(1, 2) / 2

    gaps = clouds.anchors - reference.anchors - moves[:, size:]
    one = torch.ones_like(gaps.real)
    anchors = torch.stack([one, 0 * one, 0 * one, one, gaps.real, gaps.imag, squared(gaps)], -1)
    terms = torch.cat([terms, anchors], 1) * weights[..., None]
    return terms[..., :4].unflatten(-1, (2, 2)), terms[..., 4:6], terms[..., 6].sum(1)


def _match_terms(matches: icp.Matches, ends: Tensor, reach: Tensor) -> Tensor:
    """Each match's metric, pull and cost as (N, C, M, 7). A point stands for `reach` of its curve, an end for none."""
    local = matches.gap * matches.tangent.conj()
    along = torch.where(ends, local.real, local.real - local.real.clamp(-reach, reach))
    weight = torch.where(ends, _END_WEIGHT, 1.0)
    slack = torch.where(ends | (along != 0), 0.0, 1 - _SLIDING)
    x, y, pull = matches.tangent.real, matches.tangent.imag, torch.complex(along, local.imag) * matches.tangent
    metric = 1 - slack * x * x, -slack * x * y, -slack * x * y, 1 - slack * y * y
    return torch.stack([*metric, pull.real, pull.imag, squared(pull)], -1) * weight[..., None]
