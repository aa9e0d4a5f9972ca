"""What the tables of the paper's metrics have in common."""

from __future__ import annotations

import argparse
from collections.abc import Callable, Iterable

from tqdm import tqdm

from recap_offline.cli.options import make_pipeline
from recap_offline.evaluation.examples import Example
from recap_offline.evaluation.pose_tables import Scores
from recap_ros.errors import RecapError
from recap_ros.objects.tracker import ObjectTracker
from recap_ros.options import parse_names


def report_poses(
    args: argparse.Namespace,
    table: str,
    title: str,
    pairs: Callable[[ObjectTracker], Iterable[tuple[Example, Example]]],
) -> None:
    """Score each chosen model on the clear and occluded examples that `pairs` has for it, then print and plot."""
    pipeline, scores = make_pipeline(args, parse_names(args.models), people=False), Scores()
    for name, tracker in pipeline.object_trackers.items():
        scores.add(pipeline, name, tqdm(pairs(tracker), name, unit=" views", leave=False, disable=None))
    if not scores.boxed:
        raise RecapError(f"the table '{table}' has nothing for the models {', '.join(pipeline.object_trackers)}")
    print(scores.tables(title), flush=True)
    if args.plots:
        scores.plot(args.plots, table)
