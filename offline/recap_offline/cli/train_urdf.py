"""`recap train` from a URDF."""

from __future__ import annotations

import argparse
from pathlib import Path

import numpy as np

from recap_offline.cli.options import make_pipeline
from recap_offline.cli.urdf_options import add_framing_arguments, framing
from recap_offline.evaluation.asset_views import Viewing, pixel_counts, views
from recap_offline.synthetic.textures import PhotoPool
from recap_offline.synthetic.urdf_generator import urdf_category, urdf_generator
from recap_offline.synthetic.urdf_object import UrdfObject, read_object
from recap_offline.training.backbones import BACKBONES, COMPACT
from recap_offline.training.backdrops import backdrop_paths
from recap_offline.training.report import Report
from recap_offline.training.team import Team
from recap_offline.training.urdf_route import Lesson, fingerprint, judge, nearest_model
from recap_ros.errors import RecapError
from recap_ros.geometry.kinematics import SIZE
from recap_ros.io.images import read_image
from recap_ros.objects.category import Category

_UNSEEN_VIEWS, _EMPTY_VIEWS = 48, 40
_LEAST_SHARE = 0.02


def add_arguments(group: argparse._ActionsContainer) -> None:
    """The options of this route."""
    add_framing_arguments(group)
    group.add_argument("--backbone", choices=BACKBONES, default=COMPACT.name, help="vggt needs a GPU (%(default)s)")


def _summary(category: Category, item: UrdfObject) -> str:
    """How the URDF was understood, so that a wrong axis or unit shows before the wait."""
    size = " x ".join(f"{100 * side:.1f}" for side in item.closed.articulation.layout[0, SIZE])
    lines = [f"{category.name}: the base is {size} cm deep, wide and high"]
    lines += [
        f"{x.name} ({x.type}) moves {x.child} from {x.limits[0]:.3g} to {x.limits[1]:.3g}" for x in category.joints
    ]
    return "\n  ".join(lines + [f"{name} is held still" for name in item.source.held])


def train(args: argparse.Namespace, candidate: Path) -> Report:
    """Write a model to `candidate`, and judge it."""
    path, team = Path(args.inputs[0]).expanduser(), Team.join()
    item = read_object(path, framing(args))
    category = urdf_category(args.name, item)
    backbone = BACKBONES[args.backbone]
    digest = backbone.load()[1]
    start = nearest_model(category, item.closed.articulation.layout)
    if team.leads:
        print(_summary(category, item), f"  nearest shipped model: {start.path.stem}", sep="\n", flush=True)
    with team.in_turn():
        backdrops = backdrop_paths(args.backdrops, args.work)
        unseen = backdrop_paths(None, args.work, seed=1)
    # These come first, since they show at once whether the moving parts can be seen at all.
    examples = [views(category.name, item, Viewing(), PhotoPool(unseen), index)[0] for index in range(_UNSEEN_VIEWS)]
    counts = np.array([pixel_counts(example, len(category.parts)) for example in examples])
    if (shares := np.median(counts / counts.sum(1, keepdims=True), 0)).min() < _LEAST_SHARE:
        part = category.parts[shares.argmin()]
        raise RecapError(
            f"'{part}' is too small to learn: it is under {_LEAST_SHARE:.0%} of what is seen of the object"
        )
    settings = [x.stat().st_size for x in backdrops], start.digest, digest, args.effort, args.seed
    work = args.work / fingerprint(item, *settings)
    lesson = Lesson(
        urdf_generator(category, item), PhotoPool(backdrops), start, backbone, work, args.device, args.effort, args.seed
    )
    lesson.teach(candidate, f"Renders of {path.name} before {'photos and ' * bool(args.backdrops)}generated backdrops.")
    if not team.leads:
        raise SystemExit
    empty = [read_image(backdrop) for backdrop in unseen[-_EMPTY_VIEWS:]]
    return judge(make_pipeline(args, [str(candidate)], people=False), examples, empty, lesson.coverage())
