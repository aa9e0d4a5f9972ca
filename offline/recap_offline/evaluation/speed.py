"""Timing the pipeline's stages, and whole sequences."""

from __future__ import annotations

import json
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from recap_offline.evaluation.mediapipe_peer import mediapipe_times
from recap_offline.evaluation.table import Row
from recap_ros.errors import RecapError
from recap_ros.frame import Frame
from recap_ros.objects.lens import Lens
from recap_ros.objects.tracker import ObjectTracker
from recap_ros.people.aam import OutlineModel
from recap_ros.people.body import measure
from recap_ros.people.initialiser import Initialiser
from recap_ros.people.tracker import PeopleTracker
from recap_ros.pipeline import Pipeline
from recap_ros.scene import Scene

_REPEATS = 30
_START = """
import json, sys, time
start = time.perf_counter()
from recap_ros.io.sources import open_source
from recap_ros.pipeline import Pipeline
Pipeline(**json.loads(sys.argv[1])).process(next(open_source("demo").shots()).frame())
seconds = time.perf_counter() - start
peak = next(line for line in open("/proc/self/status") if line.startswith("VmHWM"))
print(json.dumps([seconds, int(peak.split()[1]) / 1024]))
"""


def timed(name: str, work: Callable[[], object], repeats: int = _REPEATS) -> Row:
    """The median wall time and the mean CPU time, over all threads, of some work."""
    work()
    walls, cpu = [], time.process_time()
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        walls.append(time.perf_counter() - start)
    return {"stage": name, "ms": 1e3 * float(np.median(walls)), "CPU ms": 1e3 * (time.process_time() - cpu) / repeats}


def time_stages(pipeline: Pipeline, frame: Frame) -> list[Row]:
    """Each stage on a frame that shows an object and a person, and ReCAP in eager float32 torch as a baseline."""
    import torch
    from safetensors.torch import load_file

    from recap_ros.inference.encoder import encoder_checkpoint
    from recap_ros.inference.network.dinov2 import Dinov2

    pipeline.reset()
    scene = pipeline.process(frame)
    people = pipeline.people_tracker
    if not scene.objects or not scene.people or people is None:
        raise RecapError("the benchmark's frame must yield an object and a person")
    tracker = pipeline.object_trackers[scene.objects[0].category]
    model, track = tracker.model, tracker.tracks[scene.objects[0].id]
    lens = Lens.around(model.solver.corners(track.pose))
    crop = lens.crop(frame.image, frame.camera)
    tokens = pipeline.encoder(crop)
    later = replace(frame, stamp=track.stamp + 1 / 30)
    initialiser, arm = Initialiser(pipeline.encoder), OutlineModel.read("arm")
    reading = initialiser.read(frame.image, scene.people[0].box)
    stages: dict[str, Callable[[], object]] = {
        "search: whole frame, all finders": lambda: pipeline.search.run(frame.image),
        "encoder: one crop": lambda: pipeline.encoder(crop),
        "object: crop": lambda: lens.crop(frame.image, frame.camera),
        "object: ReCAP after the encoder": lambda: model.network(tokens),
        "object: solver": lambda: model.solver.fit_dense(track.sighting.estimate),
        "object: whole keyframe": lambda: model.look(frame, lens),
        "object: edge step": lambda: track.follow(later),
        "person: initialiser, with the encoder": lambda: initialiser.read(frame.image, scene.people[0].box),
        "person: AAM fit of both arms": lambda: measure(arm, frame.image, reading, people.iterations),
    }
    rows = [timed(name, work) for name, work in stages.items()]
    torch.set_num_threads(pipeline.encoder.runtime.threads)
    encoder, recap, pixels = Dinov2(load_file(encoder_checkpoint())), model.torch_network().module, torch.tensor(crop)
    with torch.inference_mode():
        return [*rows, timed("baseline: encoder and ReCAP, eager float32 torch", lambda: recap(encoder(pixels[None])))]


def resized(frames: Sequence[Frame], height: int) -> list[Frame]:
    """The frames as a camera of another resolution would have taken them."""
    camera = frames[0].camera
    width = round(camera.width * height / camera.height)
    camera = camera.resized(width, height)
    return [Frame(np.asarray(cv2.resize(frame.image, (width, height))), camera, frame.stamp) for frame in frames]


def time_clips(name: str, pipeline: Pipeline, clips: Sequence[Sequence[Frame]]) -> Row:
    """The cost of a frame, searches and keyframes included, and how far tracking is from the network on every frame."""
    _play(pipeline, [clips[0][:2]])
    scenes, walls, cpu = _play(pipeline, clips)
    trackers: list[ObjectTracker | PeopleTracker] = [
        *pipeline.object_trackers.values(),
        *filter(None, [pipeline.people_tracker]),
    ]
    periods = [tracker.keyframe_period for tracker in trackers]
    for tracker in trackers:
        tracker.keyframe_period = 0.0
    references, reference_walls, _ = _play(pipeline, clips)
    for tracker, period in zip(trackers, periods, strict=True):
        tracker.keyframe_period = period
    return (
        _costs(name, walls, cpu)
        | {"every frame: ms": 1e3 * float(np.mean(reference_walls))}
        | _gaps(scenes, references)
    )


def time_peer(name: str, peer_python: Path, clips: Sequence[Sequence[Frame]]) -> Row:
    """The cost of a frame to MediaPipe Pose, which follows one person and gives no outlines."""
    walls, cpus = mediapipe_times(peer_python, [np.stack([frame.image for frame in clip]) for clip in clips]).T
    return _costs(name, walls.tolist(), float(cpus.sum()))


def _costs(name: str, walls: Sequence[float], cpu: float) -> Row:
    return {
        "clip": name,
        "frames": len(walls),
        "mean ms": 1e3 * float(np.mean(walls)),
        "p95 ms": 1e3 * float(np.percentile(walls, 95)),
        "CPU ms": 1e3 * cpu / len(walls),
    }


def _play(pipeline: Pipeline, clips: Sequence[Sequence[Frame]]) -> tuple[list[Scene], list[float], float]:
    scenes, walls, cpu = [], [], time.process_time()
    for clip in clips:
        pipeline.reset()
        for frame in clip:
            start = time.perf_counter()
            scenes.append(pipeline.process(frame))
            walls.append(time.perf_counter() - start)
    return scenes, walls, time.process_time() - cpu


def _gaps(scenes: Sequence[Scene], references: Sequence[Scene]) -> Row:
    """The median differences in the first object's joint and in the first person's outlines."""
    gaps: dict[str, list[float]] = {"joint gap °": [], "outline gap px": []}
    for scene, reference in zip(scenes, references, strict=True):
        for ours, theirs in zip(scene.objects[:1], reference.objects, strict=False):
            gaps["joint gap °"].append(np.degrees(abs(ours.joints[0].position - theirs.joints[0].position)))
        for person, twin in zip(scene.people[:1], reference.people, strict=False):
            for name in person.outlines.keys() & twin.outlines.keys():
                offsets = person.outlines[name].pixels - twin.outlines[name].pixels
                gaps["outline gap px"].append(np.linalg.norm(offsets, axis=1).mean())
    return {name: float(np.median(values)) for name, values in gaps.items() if values}


def time_start(name: str, **options: object) -> Row:
    """A new process's time from its first import to its first scene, and its peak memory."""
    run = subprocess.run([sys.executable, "-c", _START, json.dumps(options)], capture_output=True, check=True)
    seconds, megabytes = json.loads(run.stdout)
    return {"pipeline": name, "seconds to the first result": seconds, "peak MB": round(megabytes)}
