"""Object tracks on rendered clips: steadiness, orbits, stated uncertainty, and approaching and pulling drawers."""

from __future__ import annotations

import argparse
from collections import defaultdict
from pathlib import Path

from recap_offline.cli.options import make_pipeline
from recap_offline.evaluation.table import Row, render
from recap_ros.inference.model_file import available

STILLS, _HIDDEN, _PULLS = 40, 3, 4
ORBITS = {"laptop": 0.0, "suitcase": 0.0, "scissors": 0.5}
"""The openings at which these look the same from two sides."""
ROLLS = (0, 90, 180)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """The options of this table."""
    text = "where the `tracks` table keeps its renders (default: %(default)s)"
    parser.add_argument("--object-clips", type=Path, default=Path("runs/object_clips"), metavar="FOLDER", help=text)


def report(args: argparse.Namespace) -> None:
    """Render what is missing, measure and print."""
    from recap_offline.evaluation import tracks
    from recap_offline.synthetic import object_clips as clips
    from recap_offline.synthetic.catalogue import GENERATORS
    from recap_offline.synthetic.textures import PhotoPool
    from recap_offline.training.backdrops import backdrop_paths

    place = args.object_clips, PhotoPool(backdrop_paths(None, args.object_clips))
    tables: dict[str, list[Row]] = defaultdict(list)
    pooled: dict[str, list[tuple[float, float]]] = defaultdict(list)
    for name in (name for name in GENERATORS if name in available("object")):
        pipeline, stills = make_pipeline(args, [name], people=False), clips.stills_clip(*place, name, STILLS, 0)
        label: Row = {"category": name}
        tables["A still object, hidden for a while: the worst"].append(
            label | tracks.steadiness(pipeline, stills, _HIDDEN)
        )
        for source, errors in tracks.position_errors(pipeline, stills, name).items():
            tables["The stated 90 % interval"].append(label | {"scale": source} | tracks.coverage(errors))
            pooled[source] += errors
        for fixed in (False, True) if name in ORBITS else ():
            row = tracks.orbit(pipeline, clips.orbit_clip(*place, name, ORBITS[name], 0), fixed)
            tables["A full orbit"].append(label | {"fixed frame": "yes" if fixed else "no"} | row)
        if name == "drawer":
            for roll in ROLLS:
                row = tracks.approach(pipeline, clips.approach_clip(*place, roll, 0))
                tables["From 1 m to 15 cm of a drawer, then pulling it"].append({"roll °": roll, **row})
            for seed in range(_PULLS):
                row = tracks.pull(pipeline, clips.pull_clip(*place, seed))
                tables["One of three identical drawers is pulled"].append({"chest": seed, **row})
    for source, errors in pooled.items():
        tables["The stated 90 % interval"].append({"category": "all", "scale": source, **tracks.coverage(errors)})
    for title, rows in tables.items():
        print(render(title, rows), flush=True)
