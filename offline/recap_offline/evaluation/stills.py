"""Photos as the evaluations show them to the pipeline."""

from __future__ import annotations

from recap_ros.arrays import Image
from recap_ros.frame import Frame
from recap_ros.geometry.camera import Camera
from recap_ros.pipeline import Pipeline
from recap_ros.scene import Scene


def still_scene(pipeline: Pipeline, image: Image) -> Scene:
    """What is found in one photo, with no history and no calibration."""
    pipeline.reset()
    return pipeline.process(Frame(image, Camera.guess(*image.shape[1::-1])))
