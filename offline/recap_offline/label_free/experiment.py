"""The paper's experiment: a fresh ReCAP learns a whole category from colour and masks alone."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from numpy.random import Generator

from recap_offline.label_free.calibration import Calibration
from recap_offline.label_free.descent import PaperObjective
from recap_offline.label_free.discovery import discover
from recap_offline.label_free.evidence import cell_rays, frozen_backbone, gather_evidence
from recap_offline.label_free.lessons import Lesson
from recap_offline.label_free.mountings import starting_templates
from recap_offline.synthetic.specimen import ShapeGenerator
from recap_offline.synthetic.textures import PhotoPool
from recap_offline.training.cache import Sample, TokenCache
from recap_offline.training.loop import Schedule, fit
from recap_offline.training.object_model import train_recap
from recap_offline.training.renders import object_crop
from recap_ros.arrays import Array
from recap_ros.geometry.kinematics import SIZE
from recap_ros.geometry.transforms import apply
from recap_ros.objects.category import Category
from recap_ros.objects.network.recap import Recap

_VARIETY = 0.2
_AROUND_BOX = 1.25


def reference_sample(generator: ShapeGenerator, photos: PhotoPool, rng: Generator) -> Sample:
    """A crop of an unhidden object with its part `labels`. As on the assets, furniture ends just past its drawer."""
    category, (specimen, shot) = generator.category, object_crop(generator, photos, rng, clear=True)
    labels = shot.labels.clip(max=len(category.parts))
    if category.recessed:
        corners = apply(shot.lens_from_world @ specimen.resting, category.extent(specimen.articulation))
        plane = corners[:, :2] / corners[:, 2:]
        offsets = np.abs(2 * cell_rays(shot.reach) - plane.min(0) - plane.max(0))
        labels = labels * (offsets < _AROUND_BOX * np.ptp(plane, axis=0)).all(-1)
    return {"pixels": shot.image, "labels": labels, "reach": np.array(shot.reach, np.float32)}


def masked_sample(generator: ShapeGenerator, photos: PhotoPool, rng: Generator) -> Sample:
    """The same with only a `mask`. It is all that training ever sees."""
    sample = reference_sample(generator, photos, rng)
    return {"mask": sample.pop("labels") > 0, **sample}


def learn_by_fitting(named: Category, crops: TokenCache, schedule: Schedule, work: Path) -> Recap:
    """Fit a box template to the crops, and teach a fresh network the fits that are trusted."""
    evidence = gather_evidence(crops.batch, len(crops), frozen_backbone().to(crops.device), measured=False)
    solution = discover(evidence, starting_templates(named), _VARIETY, np.random.default_rng(schedule.seed))
    template, guesses = solution.fitter.template, solution.trusted
    joints = [
        replace(joint, axis=tuple(axis), rest=float(np.median(states)))
        for joint, axis, states in zip(named.joints, template.axes.tolist(), guesses.states.T, strict=True)
    ]
    category = Category(named.name, named.parts, tuple(joints), 1.0, width_axis=int(template.form[0, SIZE].argmax()))
    masks, calibration = crops.field("mask"), Calibration.plain(len(joints))
    samples = [
        Lesson.of(template, guesses, index, calibration).sample(
            category, masks[view], evidence.reaches[view], np.eye(3)
        )
        for index, view in enumerate(guesses.views)
    ]
    fields: dict[str, Array] = {name: np.stack([sample[name] for sample in samples]) for name in samples[0]}
    fields |= {name: crops.field(name)[guesses.views] for name in ("tokens", "token_scales")}
    (work / "lessons").mkdir(parents=True, exist_ok=True)
    for name, values in fields.items():
        np.save(work / "lessons" / name, values)
    return train_recap(
        category, TokenCache(work / "lessons", crops.device), schedule, work / "recap.safetensors"
    ).network


def learn_by_descent(named: Category, crops: TokenCache, schedule: Schedule, work: Path) -> Recap:
    """Train a fresh network on the paper's loss alone."""
    torch.manual_seed(schedule.seed)
    objective = PaperObjective(fresh_network(named), named).to(crops.device)
    checkpoint = work / "recap.safetensors"
    fit(objective, lambda rng, done: objective(crops.draw(rng, schedule.batch), rng, done), schedule, checkpoint)
    return objective.network


def fresh_network(named: Category) -> Recap:
    """An untrained network for a category's parts, without any head that needs labels."""
    return Recap(frozen_backbone(), Category(named.name, named.parts, named.joints, named.width))
