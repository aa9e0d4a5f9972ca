"""Rebuilds models/person.safetensors: python offline/recipes/person.py (needs `pip install anny`)"""

from __future__ import annotations

from pathlib import Path

import numpy as np
import torch

from recap_offline.datasets.coco import Photo, read_split
from recap_offline.datasets.limbs import ARM
from recap_offline.synthetic.textures import PhotoPool
from recap_offline.training.cache import Sampler, TokenCache, fill_cache
from recap_offline.training.finder import train_finder
from recap_offline.training.loop import Schedule
from recap_offline.training.people import train_body
from recap_offline.training.people_guesses import with_guessed_parts
from recap_offline.training.people_outlines import training_limbs
from recap_offline.training.people_samples import PeopleSampler, Source
from recap_offline.training.people_walkers import WalkerSampler
from recap_offline.training.people_workcells import WorkcellSampler
from recap_offline.training.recipe import Job, run_recipe
from recap_ros.inference.encoder import Encoder
from recap_ros.inference.model_file import read_model, write_model
from recap_ros.inference.network.finder import FinderNet
from recap_ros.inference.network.weights import load_weights, stored_weights
from recap_ros.inference.runtime import Runtime
from recap_ros.people.initialiser import Initialiser
from recap_ros.people.network.body import BodyNet

FINDER_WIDTH = 96
SHARD = 4000
SHARED = ("coco_keypoints", "youtube_pose", "pascal_person_part", "indoor_backgrounds")

SHOW_PEOPLE = {
    "homeobjects": """
        33 51 95 141 152 156 178 193 218 285 317 324 337 344 346 348 355 456 464 468 487 515 558 583 586 593 616
        625 638 660 672 710 766 779 811 877 1029 1144 1157 1176 1265 1308 1340 1392 1400 1550 1653 1675 1785
        1791 1816 1962 2007 2033 2045 2048 2050 2067 2071 2074 2088 2105 2116 2126 2130 2143 2162 2180 2182 2198
        2203 2225 2250 2259 2263 2281 2286 2290 2311 2614
    """,
    "ewaste": "37 59 187 193 384 580 598 608",
}
"""Among every second training photo of the sets without person labels, those that show someone (model-labelled)."""

DATA = (
    "Pre-trained on Leeds Sports Pose Extended, HomeObjects-3K and COCO128; then trained on those, COCO 2017 keypoints "
    "(mostly val2017), YouTube Pose, PASCAL-Person-Part, the Houses data set and an e-waste set; "
    "last, without HomeObjects-3K, also on arms cut out of PASCAL-Person-Part, on rendered arms, robots and people, "
    "and on model-labelled parts of the COCO photos. "
    "Train splits only."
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
    train_body(body, [(crops, 1.0)], schedule, job.work / "sports_body.checkpoint")
    save(output, body, finder)


def without_people(job: Job, name: str) -> list[Photo]:
    shown = set(map(int, SHOW_PEOPLE[name].split()))
    return [photo for photo in read_split(job.extra / name, "train")[::2] if int(photo.path.stem) not in shown]


def samplers(job: Job) -> tuple[Sampler, Sampler, Sampler]:
    """Crops of people, crops of other things, and whole views."""
    coco, youtube, pascal, rooms = (read_split(job.data / "people" / name, "train") for name in SHARED)
    sports, things = (read_split(job.extra / name, "train") for name in ("lsp_extended", "coco128"))
    homes, devices = without_people(job, "homeobjects"), without_people(job, "ewaste")
    empty = rooms + homes + devices
    crops = [Source(coco, 0.44), Source(youtube, 0.2), Source(pascal, 0.26), Source(sports, 0.07), Source(empty, 0.03)]
    decoys = [Source(empty, 0.6), Source(things, 0.15), Source(coco + pascal, 0.25)]
    views = [Source(coco, 0.32), Source(youtube, 0.06), Source(pascal, 0.3), Source(things, 0.07), Source(empty, 0.25)]
    return (
        PeopleSampler(crops, rooms).crop,
        PeopleSampler(decoys, rooms).decoy,
        PeopleSampler(views, rooms + homes).view,
    )


def load(path: Path, job: Job) -> tuple[BodyNet, FinderNet]:
    start = read_model(path, "initialiser")
    body, finder = load_weights(BodyNet(), start.group("body")), FinderNet(FINDER_WIDTH)
    return body.to(job.device), load_weights(finder, start.group("finder")).to(job.device)


def train(job: Job, start: Path, output: Path) -> None:
    """Learn the joints and parts of the labelled photos."""
    body, finder = load(start, job)
    crop, decoy, view = samplers(job)
    crops = [cached(job, f"crops_{seed}", crop, SHARD, seed) for seed in range(6)]
    decoys, views = cached(job, "decoys", decoy, SHARD, seed=40), cached(job, "views", view, 7000, seed=50)
    shares = [(views, 0.5), (decoys, 1 / 6), (crops[0], 1 / 6), (crops[1], 1 / 6)]
    train_finder(finder, shares, Schedule(job.scaled(2500), 24, rate=1.5e-3), job.work / "finder.checkpoint")
    schedule = Schedule(job.scaled(3800), 16, rate=7e-4, decay=0.1)
    train_body(body, [(crops, 15 / 16), ([decoys], 1 / 16)], schedule, job.work / "body.checkpoint")
    save(output, body, finder)


def rehearsal(job: Job) -> list[TokenCache]:
    """Fresh crops with joints, crops with parts, decoys and views, which keep the last stage from forgetting."""
    coco, youtube, pascal, rooms = (read_split(job.data / "people" / name, "train") for name in SHARED)
    sports, things = (read_split(job.extra / name, "train") for name in ("lsp_extended", "coco128"))
    empty = rooms + without_people(job, "ewaste")
    joints = PeopleSampler([Source(coco, 0.6), Source(youtube, 0.32), Source(sports, 0.08)], rooms)
    parts = PeopleSampler([Source(pascal, 1.0)], rooms)
    decoys = PeopleSampler([Source(empty, 0.55), Source(things, 0.2), Source(coco + pascal, 0.25)], rooms)
    views = PeopleSampler([Source(coco, 0.35), Source(pascal, 0.35), Source(things, 0.1), Source(empty, 0.2)], rooms)
    return [
        cached(job, "last_joints", joints.crop, 2400, seed=60),
        cached(job, "last_parts", parts.crop, 2400, seed=61),
        cached(job, "last_decoys", decoys.decoy, 400, seed=62),
        cached(job, "last_views", views.view, 600, seed=63),
    ]


def adapt(job: Job, start: Path, sampler: WorkcellSampler, output: Path) -> None:
    """Learn arms that have no body, and that a robot's arm is nobody's."""
    body, finder = load(start, job)
    joints, parts, decoys, views = rehearsal(job)
    cells = cached(job, "workcell_crops", sampler.crop, 1600, seed=64)
    cell_views = cached(job, "workcell_views", sampler.view, 900, seed=65)
    shares = [(views, 0.25), (cell_views, 0.21), (joints, 0.17), (parts, 0.17), (cells, 0.12), (decoys, 0.08)]
    train_finder(finder, shares, Schedule(job.scaled(500), 24, rate=5e-4), job.work / "last_finder.checkpoint")
    groups = [([joints], 6 / 16), ([parts], 6 / 16), ([cells], 3 / 16), ([decoys], 1 / 16)]
    train_body(body, groups, Schedule(job.scaled(900), 16, rate=3e-4, decay=0.1), job.work / "last_body.checkpoint")
    save(output, body, finder)


def refine(job: Job, start: Path, sampler: WorkcellSampler, walkers: WalkerSampler) -> None:
    """Train for longer: with model-labelled parts on COCO's photos, people in the way, and rendered walkers."""
    body, finder = load(start, job)
    coco, youtube, pascal, rooms = (read_split(job.data / "people" / name, "train") for name in SHARED)
    sports = read_split(job.extra / "lsp_extended", "train")
    coco = with_guessed_parts(coco, Initialiser(Encoder(Runtime(job.device, 1)), str(start)), job.work / "guesses")
    alone = [x for x in pascal if len(x.annotations) == len(x.boxes("person")) == 1]
    passers = [x for x in alone if np.ptp(x.boxes("person")[0, 1::2]) > 1.3 * np.ptp(x.boxes("person")[0, ::2])]
    joints = PeopleSampler([Source(coco, 0.5), Source(youtube, 0.25), Source(sports, 0.25)], rooms, passers)
    parts = PeopleSampler([Source(pascal, 1.0)], rooms)
    crops = [
        (cached(job, "more_joints", joints.crop, 20_000, seed=70), 8 / 20),
        (cached(job, "more_parts", parts.crop, 14_000, seed=71), 7 / 20),
        (cached(job, "walkers", walkers.crop, 3000, seed=82), 3 / 20),
        (cached(job, "workcell_crops", sampler.crop, 1600, seed=64), 1 / 20),
        (TokenCache(job.work / "last_decoys", job.device), 1 / 20),
    ]
    groups = [([cache], share) for cache, share in crops]
    train_body(body, groups, Schedule(job.scaled(9000), 20, rate=6e-4, decay=0.1), job.work / "more_body.checkpoint")
    views = [(TokenCache(job.work / name, job.device), 1 / 6) for name in ("last_views", "workcell_views")]
    shares = views + [(cache, share * 2 / 3) for cache, share in crops]
    train_finder(finder, shares, Schedule(job.scaled(500), 30, rate=2e-4), job.work / "more_finder.checkpoint")
    save(job.output, body, finder)


def build(job: Job) -> None:
    """Train the person finder and the head that reads joints and body parts."""
    pretrained, trained, adapted = (job.work / f"{name}.safetensors" for name in ("pretrained", "trained", "adapted"))
    if not pretrained.exists():
        pretrain(job, pretrained)
    if not trained.exists():
        train(job, pretrained, trained)
    backdrops = read_split(job.data / "people/indoor_backgrounds", "train") + without_people(job, "ewaste")
    pool = PhotoPool([photo.path for photo in backdrops])
    workcells = WorkcellSampler(training_limbs(job, ARM, str(trained)), pool)
    if not adapted.exists():
        adapt(job, trained, workcells, adapted)
    refine(job, adapted, workcells, WalkerSampler(pool))


if __name__ == "__main__":
    run_recipe("person", build)
