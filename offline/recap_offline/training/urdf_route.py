"""Learning one object from renders of its URDF, and judging the model on renders that it has not seen."""

from __future__ import annotations

import hashlib
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
from numpy.random import Generator

from recap_offline.evaluation.examples import Example, Posed, mask_box
from recap_offline.evaluation.pose_scores import find, score
from recap_offline.evaluation.stills import still_scene
from recap_offline.synthetic.specimen import ShapeGenerator
from recap_offline.synthetic.textures import PhotoPool
from recap_offline.synthetic.urdf_object import UrdfObject
from recap_offline.training.backbones import Backbone
from recap_offline.training.cache import Sample, TokenCache, fill_cache
from recap_offline.training.finder import view_targets
from recap_offline.training.finder_renders import scene_sample
from recap_offline.training.loop import Schedule
from recap_offline.training.object_model import train_object_finder, train_recap
from recap_offline.training.photometric import degrade
from recap_offline.training.renders import object_sample
from recap_offline.training.report import Check, Report
from recap_offline.training.shots import Subject, crop
from recap_offline.training.team import Team
from recap_ros.arrays import Array, Image
from recap_ros.geometry.kinematics import SIZE
from recap_ros.inference.model_file import SHIPPED, SUFFIX, ModelFile, read_metadata, read_model
from recap_ros.inference.tokens import CROP
from recap_ros.io.overlay import draw_scene
from recap_ros.objects.category import Category
from recap_ros.objects.estimate import MAP_CELLS
from recap_ros.pipeline import Pipeline
from recap_ros.scene import Scene

_CROPS, _OTHERS, _SCENES = 2400, 800, 800
_RECAP_STEPS, _FINDER_STEPS = 1400, 400
_UNHIDDEN = 0.5
"""The share of crops in which nothing may hide the object. A short training learns little from the hardest ones."""
_NO_BOXES = np.zeros((0, 4))

_LEAST_FOUND, _MOST_FALSE = 80.0, 5.0
_MOST_DEGREES, _MOST_TRAVEL, _MOST_ROTATION = 8.0, 0.125, 15.0
"""A joint's error is also held to a share of its travel: a constant guess errs by a quarter."""
_LONGER = "train longer, with --effort 3"


@dataclass(frozen=True)
class Lesson:
    """What to train on, where, and for how long. `start` is the model whose weights the training begins with."""

    generator: ShapeGenerator
    photos: PhotoPool
    start: ModelFile
    backbone: Backbone
    work: Path
    device: str
    effort: float
    seed: int

    def teach(self, output: Path, data: str) -> None:
        """Render, train, and write the model, which will say that it was trained on `data`."""
        generator, photos = self.generator, self.photos
        samplers = {
            "crops": (partial(_object_close_up, generator, photos), _CROPS),
            "others": (partial(_other_close_up, generator, photos), _OTHERS),
            "scenes": (partial(scene_sample, [generator], photos), _SCENES),
        }
        for index, (name, (sampler, count)) in enumerate(samplers.items()):
            fill_cache(self.work / name, sampler, self._scaled(count), self.device, seed=3 * self.seed + index)
        crops, others, scenes = (TokenCache(self.work / name, self.device) for name in samplers)
        own_crops = crops
        if self.backbone.encoder:
            # The finder reads the shared encoder whatever the backbone, so ReCAP needs those crops encoded again.
            folder, sampler = self.work / "own_crops", partial(_object_crop, generator, photos, self.backbone.side)
            fill_cache(folder, sampler, len(crops), self.device, seed=3 * self.seed, encoder=self.backbone.encoder)
            own_crops = TokenCache(folder, self.device)
        schedule = Schedule(self._scaled(_RECAP_STEPS), batch=8, rate=1.2e-3, seed=self.seed)
        checkpoint = self.work / f"recap{SUFFIX}"
        trained = train_recap(generator.category, own_crops, schedule, checkpoint, self.start, self.backbone)
        schedule = Schedule(self._scaled(_FINDER_STEPS), batch=32, rate=2e-3, decay=0.2, seed=self.seed)
        caches = [(crops, 0.25), (others, 0.375), (scenes, 0.375)]
        finder = train_object_finder(caches, schedule, self.work / f"finder{SUFFIX}", self.start, column=0)
        if Team.join().leads:
            inherited = f" It began as {self.start.path.stem}: {self.start.metadata['terms']}"
            trained.write(output, finder, data=data, terms=f"Those of the URDF and of any backdrops.{inherited}")

    def coverage(self) -> tuple[Array, Array]:
        """The training crops' joint states (N, J), and their directions to the camera (N, 3) in the base's frame."""
        category, crops = self.generator.category, TokenCache(self.work / "crops", "cpu")
        units = [category.width if joint.type == "prismatic" else 1.0 for joint in category.joints]
        return crops.field("states") * units, -crops.field("lens_from_base")[:, 0, 2, :3]

    def _scaled(self, count: int) -> int:
        return max(round(count * self.effort), 2)


def fingerprint(item: UrdfObject, *settings: object) -> str:
    """A name for a work folder that changes with the object and the settings, so that no stale cache is resumed."""
    articulation, digest = item.closed.articulation, hashlib.sha256(repr(settings).encode())
    surfaces = [surface for part in item.closed.parts for surface in part]
    arrays = [array for x in surfaces for array in (x.mesh.vertices, x.mesh.uv, x.material.texture)]
    for array in (articulation.layout, articulation.axes, item.limits, *arrays):
        digest.update(array.tobytes())
    return digest.hexdigest()[:12]


def nearest_model(category: Category, layout: Array) -> ModelFile:
    """The shipped model that is most like an object: first in its joints' types, then in axes and proportions."""

    def distance(model: ModelFile) -> tuple[bool, bool, float]:
        other = Category.from_dict(model.metadata["category"])
        pairs = list(zip(category.joints, other.joints, strict=False))
        ours, theirs = (x[: len(pairs) + 1] / x[0, SIZE].max() for x in (layout, model.tensors["layout.mean"]))
        unlike = np.linalg.norm(ours - theirs) + sum(np.linalg.norm(np.subtract(a.axis, b.axis)) for a, b in pairs)
        return len(category.joints) != len(other.joints), any(a.type != b.type for a, b in pairs), float(unlike)

    paths = [path for path in sorted(SHIPPED.glob(f"[!.]*{SUFFIX}")) if read_metadata(path).get("kind") == "object"]
    return min((read_model(path, "object") for path in paths), key=distance)


def judge(pipeline: Pipeline, examples: list[Example], empty: list[Image], coverage: tuple[Array, Array]) -> Report:
    """Run a pipeline of one model on views of its object, with no box given, and on `empty` pictures without it."""
    (tracker,) = pipeline.object_trackers.values()
    category = tracker.model.category
    items = [find(pipeline, category.name, example) for example in examples]
    expected = np.array([example.truth.states for example in examples])
    estimated = np.array([Posed.of(x, category.parts).states if x else expected[0] * np.nan for x in items])
    found = ~np.isnan(estimated[:, 0])
    false = 100 * np.mean([bool(still_scene(pipeline, image).objects) for image in empty])
    checks = [
        Check("found in unseen views", 100 * found.mean(), _LEAST_FOUND, " %", at_most=False, advice=_LONGER),
        Check("found where it is not", false, _MOST_FALSE, " %", advice="add photos without it, with --backdrops"),
    ]
    if found.any():
        turns = [score(item, category, example).rotation for item, example in zip(items, examples, strict=True) if item]
        advice = f"{_LONGER}; if two of its sides look alike, give them different colours in the URDF"
        checks.append(
            Check("median error of the parts' rotation", np.median(turns), _MOST_ROTATION, "°", advice=advice)
        )
        for joint, error in zip(category.joints, np.median(np.abs(estimated - expected)[found], 0), strict=True):
            factor, unit, most = (180 / np.pi, "°", _MOST_DEGREES) if joint.type == "revolute" else (1e3, " mm", np.inf)
            limit = min(most, _MOST_TRAVEL * np.ptp(joint.limits) * factor)
            checks.append(Check(f"median error of {joint.name}", error * factor, limit, unit, advice=_LONGER))
    pictures = [
        draw_scene(example.frame.image, Scene(0.0, example.frame.camera, (item,) if item else ()))
        for item, example in zip(items[:8], examples, strict=False)
    ]
    return Report(category, checks, *coverage, pictures, (expected, estimated))


def _object_crop(generator: ShapeGenerator, photos: PhotoPool, side: int, rng: Generator) -> Sample:
    return object_sample(generator, photos, rng, rng.random() < _UNHIDDEN, side)


def _object_close_up(generator: ShapeGenerator, photos: PhotoPool, rng: Generator) -> Sample:
    """One crop teaches both networks, since encoding it is most of its cost."""
    sample = _object_crop(generator, photos, CROP, rng)
    box = (mask_box(sample["labels"] > 0) + 0.5) * CROP / MAP_CELLS - 0.5
    return sample | view_targets([box[None]], [_NO_BOXES], CROP)


def _other_close_up(generator: ShapeGenerator, photos: PhotoPool, rng: Generator) -> Sample:
    """A crop of another thing, or of any detail of a backdrop."""
    if rng.random() < 0.3:
        pixels = degrade(photos.patch(rng, CROP, CROP, least=0.1), rng)
    else:
        pixels = crop(rng, photos, Subject.of(generator.lookalike(rng, photos)), generator.views).image
    return {"pixels": pixels, **view_targets([_NO_BOXES], [_NO_BOXES], CROP)}
