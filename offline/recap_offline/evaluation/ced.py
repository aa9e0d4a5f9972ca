"""Cumulative error distributions."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from recap_ros.arrays import Array


def plot_ced(path: Path, title: str, unit: str, limit: float, errors: Mapping[str, Array]) -> None:
    """Draw, for each method's errors (N,), the share that is under each error up to `limit`. NaN is a miss."""
    figure = Figure(figsize=(7, 4.5), layout="constrained")
    axes = figure.subplots()
    marks = np.linspace(0, limit, 200)
    for name, values in errors.items():
        axes.plot(marks, (np.ravel(values) <= marks[:, None]).mean(1), label=name)
    axes.set(title=title, xlabel=f"error in {unit}", ylabel="share with a smaller error", xlim=(0, limit), ylim=(0, 1))
    axes.grid(alpha=0.3)
    axes.legend(loc="lower right", fontsize="small")
    path.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(path, dpi=110)
