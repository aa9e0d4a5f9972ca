"""Rebuilds models/person.safetensors: python offline/recipes/person.py"""

from __future__ import annotations

from pathlib import Path

import torch

from recap_offline.datasets.people import read_split
from recap_offline.training.cache import Sampler, TokenCache, fill_cache
from recap_offline.training.finder import train_finder
from recap_offline.training.loop import Schedule
from recap_offline.training.people import train_body
from recap_offline.training.people_samples import PeopleSampler, Source
from recap_offline.training.recipe import Job, run_recipe
from recap_ros.inference.model_file import read_model, write_model
from recap_ros.inference.network.finder import FinderNet
from recap_ros.inference.network.weights import load_weights, stored_weights
from recap_ros.people.network.body import BodyNet

FINDER_WIDTH = 96
SHARD = 4000

DATA = (
    "Pre-trained on Leeds Sports Pose Extended, HomeObjects-3K and COCO128; then trained on those, COCO 2017 keypoints "
    "(mostly val2017), YouTube Pose, PASCAL-Person-Part, the Houses data set and an e-waste set. Train splits only."
)
TERMS = "Research and non-commercial use only: most of the photos have no stated licence or a non-commercial one."


def cached(job: Job, name: str, sampler: Sampler, count: int, seed: int) -> TokenCache:
    fill_cache(job.work / name, sampler, job.scaled(count), job.device, seed=seed)
    return TokenCache(job.work / name, job.device)


def save(path: Path, body: BodyNet, finder: FinderNet) -> None:
    tensors = stored_weights(body, "body") | stored_weights(finder, "finder")
    write_model(path, "initialiser", tensors, data=DATA, terms=TERMS)


def pretrain(job: Job, output: Path) -> None:
    """Learn limbs from many sports photos. This stage wants a GPU."""
    sports, homes, coco = (read_split(job.extra / name, "train") for name in ("lsp_extended", "homeobjects", "coco128"))
    homes = homes[::2]
    torch.manual_seed(0)
    body, finder = BodyNet().to(job.device), FinderNet(FINDER_WIDTH).to(job.device)

    sampler = PeopleSampler([Source(sports, 0.96, sticks=True), Source(homes, 0.04)], homes)
    crops = [cached(job, f"sports_crops_{seed}", sampler.crop, 32_000, seed) for seed in range(100, 104)]
    sampler = PeopleSampler([Source(sports, 0.55), Source(coco, 0.15), Source(homes, 0.3)], homes)
    views = cached(job, "sports_views", sampler.view, 12_000, seed=150)
    schedule = Schedule(job.scaled(1500), 128, rate=2e-3)
    train_finder(finder, [(views, 0.8), (crops[0], 0.2)], schedule, job.work / "sports_finder.checkpoint")
    schedule = Schedule(job.scaled(4500), 128, rate=2e-3, decay=0.15)
    train_body(body, crops, schedule, job.work / "sports_body.checkpoint")
    save(output, body, finder)


def samplers(job: Job) -> tuple[PeopleSampler, PeopleSampler]:
    """The samplers of crops and of views."""
    names = ("coco_keypoints", "youtube_pose", "pascal_person_part", "indoor_backgrounds")
    coco, youtube, pascal, rooms = (read_split(job.data / "people" / name, "train") for name in names)
    names = ("lsp_extended", "homeobjects", "ewaste", "coco128")
    sports, homes, devices, things = (read_split(job.extra / name, "train") for name in names)
    empty = rooms + homes[::4] + devices[::2]
    crops = [Source(coco, 0.44), Source(youtube, 0.2), Source(pascal, 0.26), Source(sports, 0.07), Source(empty, 0.03)]
    views = [Source(coco, 0.3), Source(youtube, 0.06), Source(pascal, 0.3), Source(things, 0.08)]
    views += [Source(rooms, 0.07), Source(homes, 0.11), Source(devices, 0.08)]
    return PeopleSampler(crops, rooms), PeopleSampler(views, rooms + homes[::8])


def build(job: Job) -> None:
    """Train the person finder and the head that reads joints and body parts."""
    pretrained = job.work / "pretrained.safetensors"
    if not pretrained.exists():
        pretrain(job, pretrained)
    start = read_model(pretrained, "initialiser")
    body = load_weights(BodyNet(), start.group("body")).to(job.device)
    finder = load_weights(FinderNet(FINDER_WIDTH), start.group("finder")).to(job.device)

    close, far = samplers(job)
    crops = [cached(job, f"crops_{seed}", close.crop, SHARD, seed) for seed in range(7)]
    views = cached(job, "views", far.view, 5000, seed=50)
    shares = [(views, 0.5), (crops[0], 0.25), (crops[1], 0.25)]
    train_finder(finder, shares, Schedule(job.scaled(2000), 24, rate=1.5e-3), job.work / "finder.checkpoint")
    train_body(body, crops, Schedule(job.scaled(5000), 16, rate=6e-4, decay=0.1), job.work / "body.checkpoint")
    save(job.output, body, finder)


if __name__ == "__main__":
    run_recipe("person", build)
