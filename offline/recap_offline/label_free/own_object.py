"""From a user's pictures to an object model: masks, a fitted template, its calibration, teaching and validation."""

from __future__ import annotations

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import compress
from pathlib import Path
from typing import Any

import numpy as np

from recap_offline.annotation.sam import Prompt, Segmenter
from recap_offline.label_free.calibration import Calibration
from recap_offline.label_free.discovery import Solution, discover
from recap_offline.label_free.evidence import frozen_backbone, gather_evidence
from recap_offline.label_free.lessons import Lesson
from recap_offline.label_free.masks import find_masks
from recap_offline.label_free.mountings import starting_templates
from recap_offline.label_free.pictures import LEAST_PICTURES, Pictures
from recap_offline.label_free.smoothing import as_one_recording
from recap_offline.label_free.validation import fit_report, held_out, validated
from recap_offline.label_free.views import View, finder_view, mask_sheet, stacked, taught_sample
from recap_offline.synthetic.textures import PhotoPool
from recap_offline.training.backdrops import backdrop_paths
from recap_offline.training.cache import Sampler, TokenCache, fill_cache
from recap_offline.training.finder import VIEW
from recap_offline.training.loop import Schedule
from recap_offline.training.object_model import train_object_finder, train_recap
from recap_offline.training.report import Report
from recap_offline.training.team import Team
from recap_offline.training.urdf_route import nearest_model
from recap_ros.arrays import Array
from recap_ros.errors import RecapError
from recap_ros.files import atomic_path
from recap_ros.geometry.kinematics import SIZE
from recap_ros.inference.encoder import Encoder
from recap_ros.inference.runtime import Runtime
from recap_ros.inference.tokens import CROP
from recap_ros.io.images import read_image, write_image
from recap_ros.objects.category import Category
from recap_ros.pipeline import Pipeline

_VARIETY = 0.02
_CROPS, _FINDER_VIEWS, _EMPTY_VIEWS = 1000, 600, 40
_RECAP_STEPS, _FINDER_STEPS = 750, 500
_LEAST_TURN, _LEAST_SLIDE = np.radians(15), 0.1
_LEAST_RANGE = 0.4
"""The share of the references' difference over which a joint must move in the other pictures."""
_GUESSED_WIDTH, _GUESSED_SPREAD, _KNOWN_SPREAD = 0.3, 0.8, 0.03


@dataclass(frozen=True, eq=False)
class Task:
    """What to learn, and how. Of the `category` only names and joint types are read; `width` is in metres.

    The first of the pictures' references is closed, and the next ones show each joint open.
    """

    category: Category
    width: float | None
    pictures: Pictures
    prompts: Mapping[int, Prompt]
    backdrops: Sequence[Path]
    work: Path
    runtime: Runtime
    effort: float = 1.0
    seed: int = 0


def learn(task: Task, output: Path) -> Report:
    """Write the model to `output` and judge it. If even the fit fails its checks, nothing is trained or written."""
    encoder = Encoder(task.runtime)
    with Team.join().in_turn():
        views, references = _views(task, encoder)
    crops = [view.measured(encoder) for view in views]
    evidence = gather_evidence(partial(stacked, crops), len(crops), frozen_backbone(), measured=True)
    print(f"fitting boxes to {len(views)} pictures, {np.isfinite(evidence.radii).sum()} of them with depth", flush=True)
    starts = starting_templates(task.category)
    solution = as_one_recording(discover(evidence, starts, _VARIETY, np.random.default_rng(task.seed)))
    category, lessons = calibrated(task.category, task.width, solution, references)

    if category.spread == _GUESSED_SPREAD:
        print(f"its size is unknown, so {category.width} m stands in for its longest side; give --width, or depth")
    trusted, unseen = np.isin(np.arange(len(views)), solution.trusted.views), held_out(len(views))
    fitted = list(zip(views, lessons, strict=True))
    masks = [crop["mask"] for crop in compress(crops, trusted)]
    report = fit_report(category, list(compress(fitted, trusted)), masks)
    if not report.good:
        return report
    _teach(task, category, list(compress(fitted, trusted & ~unseen)), list(compress(views, ~unseen)), output)
    if not Team.join().leads:
        raise SystemExit
    empty = [read_image(path) for path in backdrop_paths(None, task.work, seed=1)[-_EMPTY_VIEWS:]]
    pipeline = Pipeline([str(output)], False, device=task.runtime.device, threads=task.runtime.threads)
    return validated(report, pipeline, list(compress(fitted, trusted & unseen)), empty)


def calibrated(
    named: Category, width: float | None, solution: Solution, references: Sequence[int]
) -> tuple[Category, list[Lesson]]:
    """The category that the fit and the references describe, and each view's lesson. Every joint must have moved."""
    template, guesses = solution.fitter.template, solution.guesses
    calibration = Calibration.from_references(
        template, guesses[np.array(references[:1])], guesses[np.array(references[1:])]
    )
    lessons = [Lesson.of(template, guesses, index, calibration) for index in range(len(guesses))]
    sizes = np.array([lesson.posed.layout[0, SIZE] for lesson in lessons])
    longest, trusted = int(sizes[0].argmax()), solution.trusted.views
    states = np.array([x.posed.scaled(1 / size[longest]).states for x, size in zip(lessons, sizes, strict=True)])
    widths = (sizes[:, longest] * solution.fitter.evidence.radii)[trusted]
    width = width or (float(np.nanmedian(widths)) if np.isfinite(widths).any() else None)
    joints = []
    for index, (joint, reference) in enumerate(zip(named.joints, references[1:], strict=True)):
        opening, seen = states[reference, index], states[trusted, index]
        if opening < (_LEAST_TURN if joint.type == "revolute" else _LEAST_SLIDE):
            raise RecapError(f"the joint '{joint.name}' is no more open in its open picture than in the closed one")
        if np.ptp(np.quantile(seen, (0.1, 0.9))) < _LEAST_RANGE * opening:
            raise RecapError(f"the joint '{joint.name}' hardly moves in the pictures; record it at many openings")
        low, middle, high = np.quantile(seen, (0.05, 0.5, 0.99)).tolist()
        limits = (low if low < -_LEAST_RANGE * opening else 0.0, max(high, float(opening)))
        joints.append(replace(joint, axis=tuple(lessons[0].posed.axes[index].tolist()), limits=limits, rest=middle))
    spread = _KNOWN_SPREAD if width else _GUESSED_SPREAD
    return Category(
        named.name, named.parts, tuple(joints), width or _GUESSED_WIDTH, spread=spread, width_axis=longest
    ), lessons


def _views(task: Task, encoder: Encoder) -> tuple[list[View], list[int]]:
    """The pictures in which the object is found, and the references' places among them."""
    frames, references = task.pictures.frames, task.pictures.references
    prompts = [np.r_[index, np.ravel(x.on), () if x.box is None else x.box] for index, x in task.prompts.items()]
    path = task.work / f"masks_{_digest(*(frame.image for frame in frames), *prompts)}.npz"
    if not path.exists():
        found = find_masks(frames, task.prompts, encoder, Segmenter(task.runtime))
        masks: dict[str, Any] = {str(index): mask for index, mask in enumerate(found) if mask is not None}
        with atomic_path(path) as temporary:
            np.savez_compressed(temporary, **masks)
    with np.load(path) as file:
        views = {int(index): View(frames[int(index)], mask) for index, mask in file.items()}
    sheet = task.work / "masks.jpg"
    with atomic_path(sheet) as temporary:
        write_image(temporary, mask_sheet(list(views.values())))
    if len(views) < LEAST_PICTURES:
        raise RecapError(f"the object was found in {len(views)} pictures, and {LEAST_PICTURES} are needed; see {sheet}")
    if not set(references) <= set(views):
        raise RecapError("the object was not found in an open reference picture; give a second --box or --click for it")
    return list(views.values()), [list(views).index(index) for index in references]


def _teach(task: Task, category: Category, taught: list[tuple[View, Lesson]], views: list[View], output: Path) -> None:
    photos, device = PhotoPool(task.backdrops), task.runtime.device
    start = nearest_model(category, taught[0][1].posed.layout)
    # Whatever changes the samples gives them another folder, so that a run never resumes on another's.
    poses = [lesson.lens_from_base.round(3) for _, lesson in taught]
    settings = np.array([task.effort, task.seed, *(path.stat().st_size for path in task.backdrops)])
    work = task.work / _digest(
        *poses, settings, np.frombuffer(f"{category} {start.digest}".encode(), np.uint8), *(view.mask for view in views)
    )

    def scaled(count: int) -> int:
        return max(round(count * task.effort), 2)

    def cached(name: str, sampler: Sampler, count: int) -> TokenCache:
        fill_cache(work / name, sampler, scaled(count), device, seed=task.seed)
        return TokenCache(work / name, device)

    crops = cached("crops", partial(taught_sample, taught, category, photos), _CROPS)
    schedule = Schedule(scaled(_RECAP_STEPS), batch=8, rate=1.5e-3, seed=task.seed)
    trained = train_recap(category, crops, schedule, work / "recap.safetensors", start)
    sides = {"wide_views": VIEW, "close_ups": CROP}
    caches = [
        (cached(name, partial(finder_view, views, photos, side), _FINDER_VIEWS), 0.5) for name, side in sides.items()
    ]
    schedule = Schedule(scaled(_FINDER_STEPS), batch=16, rate=2e-3, decay=0.2, seed=task.seed)
    # A finder that starts from another category's goes on finding that category.
    finder = train_object_finder(caches, schedule, work / "finder.safetensors")
    data = f"{len(views)} of the user's pictures, without labels; started from the shipped {start.path.stem}."
    if Team.join().leads:
        trained.write(
            output, finder, data=data, terms=f"The pictures' own, and {start.path.stem}'s: {start.metadata['terms']}"
        )


def _digest(*arrays: Array) -> str:
    digest = hashlib.sha256()
    for array in arrays:
        digest.update(np.ascontiguousarray(array).data)
    return digest.hexdigest()[:12]
