"""The paper's tables, from the scores of clear and occluded examples."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from recap_offline.evaluation.ced import plot_ced
from recap_offline.evaluation.examples import Example
from recap_offline.evaluation.pose_metrics import precision
from recap_offline.evaluation.pose_scores import Score, find, read_boxed, score
from recap_offline.evaluation.table import Row, render
from recap_ros.arrays import Array
from recap_ros.pipeline import Pipeline

CONDITIONS = ("clear", "occluded")
THRESHOLDS = (5, 10, 15)
_ERRORS = {
    "rotation": "rotation °",
    "translation": "translation cm",
    "axis": "axis °",
    "pivot": "pivot cm",
    "state": "joint ° or %",
    "chamfer": "Chamfer cm",
}

Groups = dict[tuple[str, str], list[Score]]
"""Scores by category and condition."""


@dataclass
class Scores:
    """The scores with the box given, and with the object to be found."""

    boxed: Groups = field(default_factory=lambda: defaultdict(list))
    searched: Groups = field(default_factory=lambda: defaultdict(list))

    def add(self, pipeline: Pipeline, name: str, pairs: Iterable[tuple[Example, Example]]) -> None:
        """Score the category `name` on pairs of a clear and an occluded example."""
        tracker = pipeline.object_trackers[name]
        for pair in pairs:
            for condition, example in zip(CONDITIONS, pair, strict=True):
                for groups, item in (
                    (self.boxed, read_boxed(tracker, example)),
                    (self.searched, find(pipeline, name, example)),
                ):
                    groups[name, condition].append(score(item, tracker.model.category, example))

    def tables(self, title: str) -> str:
        """Three tables in Markdown. A measure that the examples have no truth for is left out."""
        return "\n".join(
            render(f"{title}, {subtitle}", _rows(groups, measures))
            for subtitle, groups, measures in (
                ("box and scale given: IoU and AP at degrees and centimetres, in percent", self.boxed, precisions),
                ("box and scale given: median errors of the worst part or joint", self.boxed, medians),
                ("no box given: median errors where found", self.searched, findings),
            )
        )

    def plot(self, folder: Path, table: str) -> None:
        """Draw how each error is distributed, with the box given."""
        for measure, label in _ERRORS.items():
            columns = {", ".join(key): _column(scores, measure) for key, scores in self.boxed.items()}
            if known := {name: x[~np.isnan(x)] for name, x in columns.items() if not np.isnan(x).all()}:
                plot_ced(folder / f"{table}_{measure}.png", f"{table}: {measure}", label.partition(" ")[2], 20, known)


def precisions(scores: Sequence[Score]) -> dict[str, float]:
    """The mean IoU, the views with every part's IoU over 50 and 75, and the views within each threshold."""
    least = _column(scores, "least_iou")
    row = {
        "mIoU": _column(scores, "iou").mean(),
        "any order": _column(scores, "iou_any_order").mean(),
        **{f"IoU {bar}": math.nan if np.isnan(least).any() else 100 * np.mean(least > bar) for bar in (50, 75)},
    }
    for kind, measures in (("part", ("rotation", "translation")), ("joint", ("axis", "pivot"))):
        degrees, centimetres = (_column(scores, measure) for measure in measures)
        if (known := ~np.isnan(degrees + centimetres)).any():
            row |= {f"{kind} {bar}": precision(degrees[known], centimetres[known], bar) for bar in THRESHOLDS}
    return row


def medians(scores: Sequence[Score]) -> dict[str, float]:
    """The median of each error."""
    columns = {label: _column(scores, measure) for measure, label in _ERRORS.items()}
    return {label: float(np.nanmedian(errors)) for label, errors in columns.items() if not np.isnan(errors).all()}


def findings(scores: Sequence[Score]) -> dict[str, float]:
    """How often the object is found, and its errors then."""
    found = [item for item in scores if item.found]
    return {"found %": 100 * len(found) / len(scores), **medians(found or scores)}


def _column(scores: Sequence[Score], measure: str) -> Array:
    return np.array([getattr(item, measure) for item in scores], float)


def _rows(groups: Groups, measures: Callable[[Sequence[Score]], dict[str, float]]) -> list[Row]:
    """For each condition a row per category, and their mean, in which each category counts alike."""
    rows: list[Row] = []
    for condition in CONDITIONS:
        chosen = {name: scores for (name, kind), scores in groups.items() if kind == condition}
        values = {name: measures(scores) for name, scores in chosen.items()}
        if len(chosen) > 1:
            keys = dict.fromkeys(key for row in values.values() for key in row)
            values["mean"] = {key: float(np.mean([row.get(key, math.nan) for row in values.values()])) for key in keys}
            chosen["mean"] = [item for scores in chosen.values() for item in scores]
        for name, scores in chosen.items():
            counts = {"objects": len({item.name for item in scores}), "views": len(scores)}
            known = {key: round(float(value), 1) for key, value in values[name].items() if not math.isnan(value)}
            rows.append({"category": name, "view": condition, **counts, **known})
    return rows
