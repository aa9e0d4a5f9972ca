"""Rebuilds `laptop`: ReCAP and its finder, on the `compact` backbone."""

from __future__ import annotations

from dataclasses import asdict
from functools import partial

import numpy as np
import torch

from recap_offline.datasets.coco import Photo, read_split
from recap_offline.synthetic.laptop import LAPTOPS
from recap_offline.synthetic.textures import PhotoPool
from recap_offline.training.cache import TokenCache, fill_cache
from recap_offline.training.finder import train_finder
from recap_offline.training.loop import Schedule
from recap_offline.training.photo_views import photo_close_up, photo_sample
from recap_offline.training.recap import RecapObjective, train_recap
from recap_offline.training.recipe import Job, run_recipe
from recap_offline.training.renders import close_up_sample, object_sample, scene_sample
from recap_ros.inference.model_file import ModelFile, read_model, write_model
from recap_ros.inference.network.finder import FinderNet
from recap_ros.inference.network.weights import load_weights, stored_weights
from recap_ros.objects.category import Category
from recap_ros.objects.layout import LayoutSpace
from recap_ros.objects.network.backbone import CompactBackbone
from recap_ros.objects.network.recap import Recap

CATEGORY = Category.shipped("laptop")
PHOTO_SETS = ("doordetect", "coco128", "ewaste", "laptops_web", "lsp_extended")
SPORTS_PHOTOS = 400


def training_photos(job: Job) -> tuple[list[list[Photo]], PhotoPool]:
    """The groups that the finder draws from equally, and the backdrops for renders."""
    sets = {name: read_split(job.extra / name, "train") for name in PHOTO_SETS}
    del sets["lsp_extended"][SPORTS_PHOTOS:]
    shown = [photo for photos in sets.values() for photo in photos if len(photo.boxes(CATEGORY.name))]
    backdrops = PhotoPool([photo.path for photo in sets["doordetect"] + sets["coco128"] if photo not in shown])
    return [shown, sets["doordetect"], *sets.values()], backdrops


def build_recap(job: Job, compact: ModelFile) -> tuple[Recap, LayoutSpace]:
    """Train ReCAP on crops of rendered laptops."""
    sampler = partial(object_sample, CATEGORY, LAPTOPS, training_photos(job)[1])
    fill_cache(job.work / "crops", sampler, job.scaled(110_000), job.device)
    space = LayoutSpace.of(np.load(job.work / "crops" / "layout.npy"))
    torch.manual_seed(0)
    network = Recap(load_weights(CompactBackbone(), compact.group("backbone")), len(CATEGORY.parts))
    objective = RecapObjective(network, CATEGORY, space).to(job.device)
    schedule = Schedule(job.scaled(6000), batch=256, rate=2e-3)
    train_recap(objective, TokenCache(job.work / "crops", job.device), schedule, job.work / "recap.safetensors")
    return network, space


def build_finder(job: Job) -> FinderNet:
    """Train the finder on wide views and close-ups, both rendered and real."""
    groups, backdrops = training_photos(job)
    samplers = {
        "scenes": partial(scene_sample, LAPTOPS, backdrops),
        "close_ups": partial(close_up_sample, CATEGORY, LAPTOPS, backdrops),
        "photos": partial(photo_sample, groups, CATEGORY.name),
        "photo_close_ups": partial(photo_close_up, groups, CATEGORY.name),
    }
    for seed, (name, sampler) in enumerate(samplers.items(), 1):
        fill_cache(job.work / name, sampler, job.scaled(18_000), job.device, seed=seed)
    torch.manual_seed(0)
    finder = FinderNet(width=64).to(job.device)
    caches = [(TokenCache(job.work / name, job.device), 1 / len(samplers)) for name in samplers]
    schedule = Schedule(job.scaled(1600), batch=384, rate=2e-3, decay=0.2)
    train_finder(finder, caches, schedule, job.work / "finder.safetensors")
    return finder


def build(job: Job) -> None:
    """Train ReCAP on rendered laptops, and the finder on renders and photos."""
    compact = read_model("compact", "backbone")
    (network, space), finder = build_recap(job, compact), build_finder(job)
    layout = {"layout.mean": space.mean, "layout.modes": space.modes}
    write_model(
        job.output,
        "object",
        stored_weights(network.own, "recap") | stored_weights(finder, "finder") | layout,
        data=f"Rendered laptops; photos of {', '.join(PHOTO_SETS)} as backdrops and for the finder.",
        terms="Several of the photo sets state no terms; see the model card.",
        category=asdict(CATEGORY),
        backbone={"name": "compact", "digest": compact.digest},
    )


if __name__ == "__main__":
    run_recipe("laptop", build)
