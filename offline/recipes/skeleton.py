"""The pose prior that gives joints their depths without a depth image. It needs no data."""

from __future__ import annotations

from recap_offline.training.loop import Schedule
from recap_offline.training.pose_prior import train_prior
from recap_offline.training.recipe import Job, run_recipe
from recap_ros.inference.model_file import write_model
from recap_ros.people.prior import KIND


def build(job: Job) -> None:
    """Build the pose prior."""
    schedule = Schedule(job.scaled(24_000), batch=512, rate=3e-3, decay=0.02)
    tensors = train_prior(job.scaled(900_000), schedule, job.work / "prior.safetensors")
    write_model(job.output, KIND, tensors, data="generated skeletons", terms="Apache-2.0")


if __name__ == "__main__":
    run_recipe("skeleton", build)
