"""The command line that every recipe shares."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import torch

from recap_offline.training.team import Team
from recap_ros.errors import RecapError
from recap_ros.inference.model_file import SUFFIX


@dataclass(frozen=True)
class Job:
    """Where a recipe reads and writes, and how much work it does."""

    data: Path
    extra: Path
    work: Path
    output: Path
    device: str
    effort: float

    def scaled(self, count: int) -> int:
        """A number of samples or steps at this effort."""
        return max(round(count * self.effort), 1)


def run_recipe(name: str, build: Callable[[Job], None], summary: str | None = None) -> None:
    """Build the model `name` as the command line says. Running it again resumes from the work folder."""
    parser = argparse.ArgumentParser(
        description=summary or build.__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter
    )
    parser.add_argument("--data", type=Path, default=Path("../shared/data"), help="the shared data folder")
    parser.add_argument("--extra", type=Path, default=Path("../data"), help="further photo sets; see the model card")
    parser.add_argument("--work", type=Path, default=Path("runs") / name, help="caches and checkpoints")
    parser.add_argument("--output", type=Path, default=Path("runs/models") / f"{name}{SUFFIX}", help="the model file")
    parser.add_argument("--device", default="cuda" if torch.cuda.is_available() else "cpu", help="cpu or cuda")
    parser.add_argument("--effort", type=float, default=1.0, help="scales the numbers of samples and steps")
    Team.join()
    try:
        build(Job(**vars(parser.parse_args())))
    except RecapError as error:
        sys.exit(f"{parser.prog}: {error}")
