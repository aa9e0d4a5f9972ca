"""Runs the self-supervised experiment: fresh networks learn from colour and masks, and are scored on the assets."""

from __future__ import annotations

import sys
from collections.abc import Callable, Sequence
from functools import cache, partial

import numpy as np
import torch
from safetensors.numpy import load_file, save_file

from recap_offline.datasets.coco import read_split
from recap_offline.evaluation.unordered_parts import Ious, Labelled, calibrated_ious, clustered, order_ious
from recap_offline.label_free import experiment
from recap_offline.label_free.evidence import frozen_backbone
from recap_offline.synthetic.catalogue import GENERATORS
from recap_offline.synthetic.textures import PhotoPool
from recap_offline.training.cache import TokenCache, fill_cache
from recap_offline.training.loop import Schedule
from recap_offline.training.recipe import Job, run_recipe
from recap_ros.arrays import Array
from recap_ros.errors import RecapError
from recap_ros.files import atomic_path
from recap_ros.inference.encoder import Encoder
from recap_ros.inference.network.weights import load_weights, stored_weights
from recap_ros.inference.runtime import Runtime
from recap_ros.objects.network.recap import Recap

METHODS = {"fitting": experiment.learn_by_fitting, "descent": experiment.learn_by_descent}
NAMES = ("laptop", "drawer", "scissors", "eyeglasses")
RUNS = (*(f"{name}:{method}:0" for method in METHODS for name in NAMES), "laptop:fitting:1", "laptop:fitting:2")
CROPS, STEPS, REFERENCES = 2000, 2000, 8


def backdrops(job: Job) -> PhotoPool:
    """The photos behind the renders."""
    return PhotoPool([photo.path for photo in read_split(job.extra / "doordetect", "train")])


def trained(run: str, job: Job) -> Recap:
    """The network of a run such as `laptop:fitting:0`. Its weights are kept in the work folder."""
    name, method, seed = run.split(":")
    work, category = job.work / run.replace(":", "_"), GENERATORS[name].category
    weights = work.with_suffix(".safetensors")
    if not weights.exists():
        sampler = partial(experiment.masked_sample, GENERATORS[name], backdrops(job))
        fill_cache(job.work / name, sampler, job.scaled(CROPS), job.device)
        schedule = Schedule(job.scaled(STEPS), batch=8, rate=2e-3, seed=int(seed))
        network = METHODS[method](category, TokenCache(job.work / name, job.device), schedule, work)
        with atomic_path(weights) as temporary:
            save_file(stored_weights(network.own, "own"), temporary)
    network = experiment.fresh_network(category)
    load_weights(network.own, {key.removeprefix("own."): value for key, value in load_file(weights).items()})
    return network.eval()


@cache
def labelled(name: str, job: Job) -> tuple[list[Labelled], list[Labelled]]:
    """The few labelled renders that name the parts after training, and the clear views of the assets."""
    from recap_offline.evaluation.assets import asset_examples

    generator, encoder = GENERATORS[name], Encoder(Runtime(threads=torch.get_num_threads()))
    references = []
    for index in range(REFERENCES):
        sample = experiment.reference_sample(generator, backdrops(job), np.random.default_rng([1, index]))
        cells = np.flatnonzero(sample["labels"])
        references.append(Labelled(encoder(sample["pixels"])[0], cells, sample["labels"].ravel()[cells]))
    return references, [Labelled.of(clear, generator.category, encoder) for clear, _ in asset_examples(job.data, name)]


@torch.no_grad()
def scored(name: str, answer: Callable[[torch.Tensor, Array], Array], job: Job) -> Ious:
    """The IoUs of a method that gives the parts of some cells, from a crop's tokens."""
    parts = len(GENERATORS[name].category.parts)
    results = [
        order_ious((answer(torch.from_numpy(x.tokens)[None], x.cells) for x in crops), crops, parts)
        for crops in labelled(name, job)
    ]
    return calibrated_ious(*results)


def _by_network(network: Recap, tokens: torch.Tensor, cells: Array) -> Array:
    return network.predict(tokens).dense.logits[..., 1:].argmax(-1).ravel().numpy()[cells]


def _by_clustering(backbone: torch.nn.Module, parts: int, tokens: torch.Tensor, cells: Array) -> Array:
    return clustered(backbone(tokens)[0].numpy(), cells, parts)


def build(runs: Sequence[str], job: Job) -> None:
    """Train the runs that are named first, as in laptop:fitting:0, or else all, and print their part mIoU."""
    for run in runs:
        words = run.split(":")
        if len(words) != 3 or words[0] not in NAMES or words[1] not in METHODS or not words[2].isdecimal():
            raise RecapError(f"a run is CATEGORY:METHOD:SEED, such as one of {', '.join(RUNS)}; got '{run}'")
    answers = {run: partial(_by_network, trained(run, job)) for run in runs}
    for name in dict.fromkeys(run.split(":")[0] for run in runs):
        answers[f"{name}:k-means"] = partial(_by_clustering, frozen_backbone(), len(GENERATORS[name].category.parts))
    print("| Run | Views | One fixed order | Best order for each view |\n|---|---|---|---|")
    for run, answer in sorted(answers.items()):
        name = run.split(":")[0]
        ious = scored(name, answer, job)
        print(f"| {run} | {len(labelled(name, job)[1])} | {ious.fixed:.1f} | {ious.each:.1f} |", flush=True)


if __name__ == "__main__":
    named = []
    while len(sys.argv) > 1 and not sys.argv[1].startswith("-"):
        named.append(sys.argv.pop(1))
    run_recipe("label_free", partial(build, named or RUNS), build.__doc__)
