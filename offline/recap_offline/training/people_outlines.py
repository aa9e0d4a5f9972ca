"""Building a limb's outline AAM by shape flow on the part masks of PASCAL-Person-Part."""

from __future__ import annotations

from collections.abc import Sequence

from recap_offline.datasets.coco import read_split
from recap_offline.datasets.limbs import Kind, LimbSample, labelled_limbs
from recap_offline.shape_flow.appearance import Scale, build_appearance
from recap_offline.shape_flow.limbs import build_shape
from recap_offline.training.recipe import Job
from recap_ros.inference.encoder import Encoder
from recap_ros.inference.runtime import Runtime
from recap_ros.people.aam import OutlineModel
from recap_ros.people.initialiser import Initialiser

_MODES = 20


def training_limbs(job: Job, kind: Kind, initialiser: str = "person") -> list[LimbSample]:
    """The whole limbs of the train split, with sides and joints by the named initialiser."""
    photos = read_split(job.data / "people/pascal_person_part", "train")
    reader = Initialiser(Encoder(Runtime(job.device)), initialiser)
    return labelled_limbs(kind, photos[: job.scaled(len(photos))], reader)


def outline_model(
    kind: Kind, samples: Sequence[LimbSample], landmarks: int, scales: Sequence[Scale], device: str = "cpu"
) -> OutlineModel:
    """The shape model of some samples, and their appearance at each scale."""
    shape, poses, outlines = build_shape(samples, landmarks, _MODES, device)
    views = [sample.view for sample in samples]
    appearances = tuple(build_appearance(shape, views, poses, outlines, scale) for scale in scales)
    return OutlineModel(kind.joints, kind.parts, shape, appearances)


def build_outline(job: Job, kind: Kind, landmarks: int, scales: Sequence[Scale]) -> None:
    """Build and write the model of one kind of limb."""
    samples = training_limbs(job, kind)
    outline_model(kind, samples, landmarks, scales, job.device).write(
        job.output,
        data=f"{len(samples)} masks from the train split of PASCAL-Person-Part (Chen et al., CVPR 2014), "
        "with model-labelled sides and joints",
        terms="research use, as PASCAL VOC's photos and labels are",
    )
