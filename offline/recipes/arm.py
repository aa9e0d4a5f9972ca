"""The arm's outline AAM, by shape flow on the part masks of PASCAL-Person-Part. It needs the `person` model."""

from __future__ import annotations

from tqdm import tqdm

from recap_offline.datasets.arms import ARM_JOINTS, ARM_PARTS, whole_arms
from recap_offline.datasets.coco import read_split
from recap_offline.datasets.people import read_parts
from recap_offline.shape_flow.appearance import Scale, build_appearance
from recap_offline.shape_flow.limbs import build_shape
from recap_offline.training.recipe import Job, run_recipe
from recap_ros.inference.encoder import Encoder
from recap_ros.inference.runtime import Runtime
from recap_ros.io.images import read_image
from recap_ros.people.aam import OutlineModel
from recap_ros.people.initialiser import Initialiser

LANDMARKS = 29
MODES = 20
SCALES = (
    Scale(("limb",), side=7, reach=1.5, error=0.6),
    Scale(("limb", "contrast", "edges"), side=7, reach=0.7, error=0.3),
    Scale(("limb", "contrast", "edges"), side=7, reach=0.4, error=0.12),
)


def build(job: Job) -> None:
    """Build the arm model."""
    initialiser = Initialiser(Encoder(Runtime(job.device)))
    photos = read_split(job.data / "people/pascal_person_part", "train")
    samples = []
    for photo in tqdm(photos[: job.scaled(len(photos))], "arms", disable=None):
        image = read_image(photo.path)
        samples += whole_arms(image, read_parts(photo), [initialiser.read(image, box) for box in photo.boxes("person")])
    shape, poses, outlines = build_shape(samples, LANDMARKS, MODES, job.device)
    views = [sample.view for sample in samples]
    scales = tuple(build_appearance(shape, views, poses, outlines, scale) for scale in SCALES)
    OutlineModel(ARM_JOINTS, ARM_PARTS, shape, scales).write(
        job.output,
        data=f"{len(samples)} arms from the train split of PASCAL-Person-Part (Chen et al., CVPR 2014), "
        "with model-labelled sides and joints",
        terms="research use, as PASCAL VOC's photos and labels are",
    )


if __name__ == "__main__":
    run_recipe("arm", build)
