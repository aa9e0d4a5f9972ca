"""Rebuilds the model of one shipped category: ReCAP and its finder."""

from __future__ import annotations

import argparse
import sys
from functools import partial
from pathlib import Path

import numpy as np
import torch

from recap_offline.datasets.coco import Photo, read_split
from recap_offline.synthetic.catalogue import GENERATORS
from recap_offline.synthetic.textures import PhotoPool
from recap_offline.training.backbones import BACKBONES, COMPACT, Backbone
from recap_offline.training.cache import Sample, TokenCache, fill_cache
from recap_offline.training.finder_renders import close_up_sample, scene_sample
from recap_offline.training.loop import Schedule
from recap_offline.training.object_model import Trained, train_object_finder, train_recap
from recap_offline.training.photo_views import photo_close_up, photo_sample
from recap_offline.training.recipe import Job, run_recipe
from recap_offline.training.renders import object_sample
from recap_offline.training.score_gain import calibrate
from recap_offline.training.team import Team
from recap_ros.inference.model_file import read_model
from recap_ros.inference.network.finder import FinderNet

NAMES = list(GENERATORS)
PHOTO_SETS = ("doordetect", "coco128", "ewaste", "laptops_web", "lsp_extended")
SPORTS_PHOTOS = 400
ROOMS = ("oven", "sink", "bed", "refrigerator", "microwave", "couch", "tv")
"""Photos with these tend to show doors and drawers that have no box."""
EFFORTS = {"laptop": (110_000, 6000), "cabinet": (26_000, 2000), "drawer": (26_000, 2000)}
OTHERS = 20_000, 1500
"""Crops and steps. The others start from `laptop`, which starts from nothing."""
CLEAR = 0.45
"""The share of the crops in which nothing hides the object. They teach precision."""
VIEWS = {"scenes": 19_500, "close_ups": 19_500, "photos": 9100, "photo_close_ups": 9100}
NEGATIVES = 50
FINDER_STEPS = 600


def training_photos(job: Job) -> tuple[list[list[Photo]], PhotoPool]:
    """The groups that the finders draw from equally, and the backdrops for renders."""
    sets = {name: read_split(job.extra / name, "train") for name in PHOTO_SETS}
    del sets["lsp_extended"][SPORTS_PHOTOS:]
    sets["coco128"] = [x for x in sets["coco128"] if not any(a["category"] in ROOMS for a in x.annotations)]
    every = [photo for photos in sets.values() for photo in photos]
    shown = [[photo for photo in every if len(photo.boxes(name))] for name in ("laptop", "cabinet", "drawer")]
    empty = [
        x.path for x in sets["doordetect"] + sets["coco128"] if not any(a["category"] in NAMES for a in x.annotations)
    ]
    return [*shown, sets["doordetect"], *sets.values()], PhotoPool(empty)


def negatives(name: str, job: Job) -> list[Path]:
    """Validation photos that do not show the category."""
    sets = [read_split(job.extra / source, "validation")[: job.scaled(NEGATIVES)] for source in PHOTO_SETS]
    # DoorDetect's boxes leave out many doors and drawers.
    usable = sets[1:] if GENERATORS[name].category.recessed else sets
    return [
        x.path for photos in usable for x in photos if not any(a["category"] in (name, *ROOMS) for a in x.annotations)
    ]


def any_crop(name: str, backdrops: PhotoPool, side: int, rng: np.random.Generator) -> Sample:
    """A crop of the category, clear or not."""
    return object_sample(GENERATORS[name], backdrops, rng, rng.random() < CLEAR, side)


def fill_crops(name: str, backbone: Backbone, job: Job) -> None:
    """Render the category's crops."""
    fill_cache(
        job.work / "crops",
        partial(any_crop, name, training_photos(job)[1], backbone.side),
        job.scaled(EFFORTS.get(name, OTHERS)[0] // backbone.cost),
        job.device,
        encoder=backbone.encoder,
    )


def build_recap(name: str, backbone: Backbone, job: Job) -> Trained:
    """Train ReCAP on the crops."""
    start = None if name == "laptop" else read_model("laptop", "object")
    schedule = Schedule(
        job.scaled(EFFORTS.get(name, OTHERS)[1]), batch=256 // backbone.cost, rate=2e-3 / backbone.cost**0.5
    )
    cache = TokenCache(job.work / "crops", job.device)
    return train_recap(GENERATORS[name].category, cache, schedule, job.work / "recap.safetensors", start, backbone)


def fill_views(job: Job) -> None:
    """Make wide views and close-ups, rendered and real, which the finders of all categories share."""
    (groups, backdrops), generators = training_photos(job), list(GENERATORS.values())
    samplers = {
        "scenes": partial(scene_sample, generators, backdrops),
        "close_ups": partial(close_up_sample, generators, backdrops),
        "photos": partial(photo_sample, groups, NAMES),
        "photo_close_ups": partial(photo_close_up, groups, NAMES),
    }
    for seed, (kind, sampler) in enumerate(samplers.items(), 1):
        fill_cache(job.work.with_name("views") / kind, sampler, job.scaled(VIEWS[kind]), job.device, seed=seed)


def build_finder(name: str, job: Job) -> FinderNet:
    """Train the category's finder on the views."""
    shares = {kind: count / sum(VIEWS.values()) for kind, count in VIEWS.items()}
    caches = [(TokenCache(job.work.with_name("views") / kind, job.device), share) for kind, share in shares.items()]
    schedule = Schedule(job.scaled(FINDER_STEPS), batch=512, rate=2e-3, decay=0.2)
    return train_object_finder(caches, schedule, job.work / "finder.safetensors", column=NAMES.index(name))


def build(name: str, backbone: Backbone, job: Job) -> None:
    """Train ReCAP on renders, and the finder on renders and photos."""
    fill_crops(name, backbone, job)
    fill_views(job)
    trained, finder = build_recap(name, backbone, job), build_finder(name, job)
    if Team.join().leads:
        data = f"Renders; photos of {', '.join(PHOTO_SETS)} as backdrops and for the finder."
        trained.write(
            job.output, finder, data=data, terms="Several of the photo sets state no terms; see the model card."
        )
        calibrate(job.output, negatives(name, job), torch.get_num_threads())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(add_help=False)
    parser.add_argument("category", choices=NAMES)
    parser.add_argument("--backbone", choices=BACKBONES, default=COMPACT.name)
    choice, sys.argv[1:] = parser.parse_known_args()
    folder = choice.category if choice.backbone == COMPACT.name else f"{choice.category}_{choice.backbone}"
    run_recipe(folder, partial(build, choice.category, BACKBONES[choice.backbone]), build.__doc__)
