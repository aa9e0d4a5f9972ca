"""`recap correct` on arm labels that are moved by known noise. Errors are in per cent of the labelled arm's length."""

from __future__ import annotations

from pathlib import Path

import numpy as np

from recap_offline.annotation.fusion import correct
from recap_offline.annotation.refit import Refitter
from recap_offline.datasets.coco import read_split
from recap_offline.datasets.people import ELBOWS, SHOULDERS, WRISTS, people_of, read_joints
from recap_offline.datasets.splits import Split
from recap_offline.evaluation.ced import plot_ced
from recap_offline.evaluation.table import Row
from recap_ros.arrays import Array
from recap_ros.io.images import read_image

NOISE = 0.1

_ARMS = np.transpose([SHOULDERS, ELBOWS, WRISTS])
_SHORTEST = 100
_CED_LIMIT = 30.0


def evaluate_corrections(data: Path, split: Split, refit: Refitter, plots: Path | None = None) -> list[Row]:
    """On every whole arm of the people over 100 px tall. Joints that are left alone count too."""
    rows: list[Row] = []
    for name in ("youtube_pose", "coco_keypoints"):
        labels, refits = [], []
        for photo in read_split(data / "people" / name, split):
            for joints, box in zip(map(read_joints, people_of(photo)), photo.boxes("person"), strict=True):
                if box[3] - box[1] > _SHORTEST and np.isfinite(joints[_ARMS]).all((1, 2)).any():
                    labels.append(joints)
                    refits.append(refit(read_image(photo.path), box))
        truth = np.array(labels)
        curves: dict[str, Array] = {}
        lengths = np.full(truth.shape[:2], np.nan)
        lengths[:, _ARMS] = np.linalg.norm(np.diff(truth[:, _ARMS], axis=2), axis=-1).sum(-1, keepdims=True)
        scored = lengths > 0
        truth[~scored] = np.nan
        for kind, noise in _noises(truth.shape).items():
            noisy = truth + noise * lengths[..., None]
            correction = correct(noisy, refits)
            before, after = (
                100 * np.linalg.norm(x - truth, axis=-1)[scored] / lengths[scored]
                for x in (noisy, noisy + correction.moves)
            )
            curves |= {f"{kind}, before": before, f"{kind}, after": after} if noise.any() else {}
            heading: Row = {"set": name, "joints": int(scored.sum()), "noise": kind}
            shares = {"moved %": correction.moves[scored].any(-1), "doubtful %": ~correction.checked[scored]}
            rows.append(heading | {"error before": before.mean(), "after": after.mean()})
            rows[-1].update({key: 100 * float(value.mean()) for key, value in shares.items()})
        if plots:
            plot_ced(plots / f"correct_{name}.png", f"{name}: arm joints", "% of the arm's length", _CED_LIMIT, curves)
    return rows


def _noises(shape: tuple[int, ...]) -> dict[str, Array]:
    normal = np.random.default_rng(0).normal(size=shape)
    return {
        "none": 0 * normal,
        "Gaussian, 10 % each axis": NOISE * normal,
        "10 % in any direction": NOISE * normal / np.linalg.norm(normal, axis=-1, keepdims=True),
    }
