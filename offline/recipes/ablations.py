"""Runs the ReCAP paper's ablations on rendered laptops and prints their table. It writes no model."""

from __future__ import annotations

from functools import partial

import torch

from recap_offline.datasets.coco import read_split
from recap_offline.evaluation.table import Row, render
from recap_offline.synthetic.laptop import LAPTOPS
from recap_offline.synthetic.textures import PhotoPool
from recap_offline.training.ablations import VARIANTS, held_out_scores
from recap_offline.training.backbones import COMPACT
from recap_offline.training.cache import TokenCache, fill_cache
from recap_offline.training.loop import Schedule
from recap_offline.training.object_model import teach
from recap_offline.training.recipe import Job, run_recipe
from recap_offline.training.renders import object_sample
from recap_ros.objects.network.recap import Recap

RUNS = [*((name, 0) for name in VARIANTS), ("full", 1)]
"""Variants with their seeds. The second seed shows how large a difference chance alone makes."""


def fill(job: Job) -> None:
    """Render the crops to train on and those to score."""
    photos = PhotoPool([photo.path for photo in read_split(job.extra / "doordetect", "train")])
    for seed, (name, count) in enumerate((("crops", 3200), ("held_out", 400))):
        fill_cache(job.work / name, partial(object_sample, LAPTOPS, photos), job.scaled(count), job.device, seed=seed)


def run(job: Job, name: str, seed: int) -> Row:
    """Train one variant from scratch, and score it."""
    torch.manual_seed(seed)
    network = Recap(COMPACT.load()[0], LAPTOPS.category)
    VARIANTS[name](network)
    schedule = Schedule(job.scaled(240), batch=64, rate=2e-3, seed=seed)
    checkpoint = job.work / f"{name.replace(' ', '_')}_{seed}.safetensors"
    teach(network, LAPTOPS.category, TokenCache(job.work / "crops", job.device), schedule, checkpoint)
    return {"variant": name, "seed": seed, **held_out_scores(network, TokenCache(job.work / "held_out", job.device))}


def build(job: Job) -> None:
    """Train every variant on the same crops, and score each on the same others."""
    fill(job)
    print(render("Ablations, on rendered laptops", [run(job, *settings) for settings in RUNS]))


if __name__ == "__main__":
    run_recipe("ablations", build)
