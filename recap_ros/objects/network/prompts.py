"""Recursive residual prompts (Eqs. 2 to 5 of the ReCAP paper)."""

from __future__ import annotations

from torch import Tensor, nn
from torch.nn import functional

from recap_ros.inference.network.layers import mlp, zeroed

ROUNDS = 8
LATENT = 48


class SequenceOperator(nn.Module):
    """The output prompt's refinement: convolutions of kernel 3 and 1 along (B, N, LATENT) tokens."""

    def __init__(self) -> None:
        super().__init__()
        self.wide = nn.Conv1d(LATENT, LATENT, 3, padding=1)
        self.narrow = nn.Conv1d(LATENT, LATENT, 1)

    def forward(self, latent: Tensor) -> Tensor:
        return self.narrow(functional.gelu(self.wide(latent.transpose(1, 2)))).transpose(1, 2)


class RecursivePrompt(nn.Module):
    """Refines a latent prompt by one tied operator, and blends it into the tokens through a gate.

    The prompt is the tokens plus a projection that starts at zero, so a fresh one changes nothing.
    """

    def __init__(self, width: int, operator: nn.Module) -> None:
        super().__init__()
        self.adapter = nn.Linear(width, LATENT)
        self.operator, self.rounds = operator, ROUNDS
        self.projection = zeroed(nn.Linear(LATENT, width))
        self.gate = mlp(width, LATENT, 1)

    def forward(self, grid: Tensor) -> tuple[Tensor, Tensor]:
        """The blended (B, H, W, width) tokens, and the mean squared distance from the fixed point (Eq. 13)."""
        tokens = grid.flatten(1, 2)
        start = latent = self.adapter(tokens)
        for _ in range(self.rounds):
            latent = self.operator(latent) + start
        drift = (self.operator(latent) + start - latent).float().square().mean()
        opening = self.gate(tokens.mean(1, keepdim=True)).sigmoid()
        return (tokens + opening * self.projection(latent)).reshape(grid.shape), drift
