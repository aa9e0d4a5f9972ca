"""Joint curves through the real clips, which have no labels to score them by."""

from __future__ import annotations

from collections import defaultdict
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from recap_offline.evaluation.real_objects import recorded_frames
from recap_offline.evaluation.table import Row
from recap_ros.arrays import Array
from recap_ros.pipeline import Pipeline


def clip_curves(data: Path, pipeline: Pipeline, category: str) -> tuple[Array, dict[str, Array]]:
    """The stamps of a category's clip, and each track's first joint in degrees or millimetres; NaN where it is out."""
    frames = [frame for record, frame in recorded_frames(data, category) if "time" in record]
    curves: dict[str, Array] = defaultdict(lambda: np.full(len(frames), np.nan))
    pipeline.reset()
    for index, frame in enumerate(frames):
        for item in pipeline.process(frame).objects:
            for joint in item.joints[:1]:
                curves[item.id][index] = joint.position * (180 / np.pi if joint.type == "revolute" else 1000)
    return np.array([frame.stamp for frame in frames]), dict(curves)


def curve_rows(curves: dict[str, Array]) -> list[Row]:
    """Each track's share of the frames, and its joint at six times that are spread evenly over the clip."""
    return [
        {
            "track": name,
            "frames %": 100 * float(np.isfinite(curve).mean()),
            **{f"at {share} %": float(curve[(len(curve) - 1) * share // 100]) for share in range(0, 101, 20)},
        }
        for name, curve in curves.items()
    ]


def plot_curves(path: Path, stamps: Array, curves: dict[str, Array]) -> None:
    """Draw the curves over time."""
    figure = Figure(figsize=(7, 4), layout="constrained")
    axes = figure.subplots()
    for name, curve in curves.items():
        axes.plot(stamps, curve, ".-", label=name)
    axes.set(xlabel="seconds", ylabel="degrees or millimetres")
    axes.legend()
    path.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(path, dpi=110)
