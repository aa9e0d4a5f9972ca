"""Rebuilds `compact`, the geometry backbone that all object models share."""

from __future__ import annotations

from functools import partial

import torch

from recap_offline.datasets.coco import read_split
from recap_offline.synthetic.textures import PhotoPool
from recap_offline.training.backbone import train_backbone
from recap_offline.training.cache import TokenCache, fill_cache
from recap_offline.training.loop import Schedule
from recap_offline.training.recipe import Job, run_recipe
from recap_offline.training.renders import shape_sample
from recap_ros.inference.model_file import write_model
from recap_ros.inference.network.weights import stored_weights
from recap_ros.objects.network.backbone import CompactBackbone


def build(job: Job) -> None:
    """Pre-train the point map on rendered heaps of primitives, which have no parts and no category."""
    photos = PhotoPool([photo.path for photo in read_split(job.extra / "doordetect", "train")])
    fill_cache(job.work / "shapes", partial(shape_sample, photos), job.scaled(30_000), job.device)
    torch.manual_seed(0)
    backbone = CompactBackbone().to(job.device)
    schedule = Schedule(job.scaled(3000), batch=128, rate=1.5e-3)
    train_backbone(backbone, TokenCache(job.work / "shapes", job.device), schedule, job.work / "backbone.safetensors")
    write_model(
        job.output,
        "backbone",
        stored_weights(backbone, "backbone"),
        data="Renders of random primitives, with DoorDetect photos as backdrops and textures.",
        terms="DoorDetect states no terms.",
    )


if __name__ == "__main__":
    run_recipe("compact", build)
