"""Rebuilds `laptop`: ReCAP and its finder, on the `compact` backbone."""

from __future__ import annotations

from dataclasses import asdict
from functools import partial

import numpy as np
import torch

from recap_offline.datasets.coco import read_photos
from recap_offline.synthetic.laptop import LAPTOPS
from recap_offline.synthetic.textures import PhotoPool
from recap_offline.training.cache import TokenCache, fill_cache
from recap_offline.training.finder import train_finder
from recap_offline.training.loop import Schedule
from recap_offline.training.photo_views import photo_sample
from recap_offline.training.recap import RecapObjective, train_recap
from recap_offline.training.recipe import Job, run_recipe
from recap_offline.training.renders import object_sample, scene_sample
from recap_ros.inference.model_file import read_model, write_model
from recap_ros.inference.network.finder import FinderNet
from recap_ros.inference.network.weights import load_weights, stored_weights
from recap_ros.objects.category import Category
from recap_ros.objects.layout import LayoutSpace
from recap_ros.objects.network.backbone import CompactBackbone
from recap_ros.objects.network.recap import Recap

CATEGORY = Category.shipped("laptop")
PHOTO_SETS = ("doordetect", "coco128", "ewaste", "laptops_web", "lsp_extended")


def fill_caches(job: Job) -> None:
    """Render and encode the crops, the wide scenes and the views of real photos."""
    sets = {name: [photo for photo in read_photos(job.extra / name) if photo.split == "train"] for name in PHOTO_SETS}
    shown = [photo for photos in sets.values() for photo in photos if len(photo.boxes(CATEGORY.name))]
    backdrops = PhotoPool([photo.path for photo in sets["doordetect"] + sets["coco128"] if photo not in shown])
    samplers = {
        "crops": (partial(object_sample, CATEGORY, LAPTOPS, backdrops), 110_000),
        "scenes": (partial(scene_sample, LAPTOPS, backdrops), 16_000),
        "photos": (partial(photo_sample, [shown, sets["doordetect"], *sets.values()], CATEGORY.name), 14_000),
    }
    for name, (sampler, count) in samplers.items():
        fill_cache(job.work / name, sampler, job.scaled(count), job.device)


def build(job: Job) -> None:
    """Train ReCAP on rendered laptops, and the finder on renders and photos."""
    compact = read_model("compact", "backbone")
    fill_caches(job)
    crops = TokenCache(job.work / "crops", job.device)
    space = LayoutSpace.of(np.load(job.work / "crops" / "layout.npy"))
    torch.manual_seed(0)
    network = Recap(load_weights(CompactBackbone(), compact.group("backbone")), len(CATEGORY.parts))
    objective = RecapObjective(network, CATEGORY, space).to(job.device)
    train_recap(objective, crops, Schedule(job.scaled(6000), batch=256, rate=2e-3), job.work / "recap.safetensors")

    finder = FinderNet(width=64).to(job.device)
    scenes, photos = (TokenCache(job.work / name, job.device) for name in ("scenes", "photos"))
    schedule = Schedule(job.scaled(1500), batch=256, rate=2e-3, decay=0.2)
    train_finder(finder, [(crops, 0.2), (scenes, 0.35), (photos, 0.45)], schedule, job.work / "finder.safetensors")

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
