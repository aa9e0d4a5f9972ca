"""Timing the pipeline's stages, and whole sequences."""

from __future__ import annotations

import json
import math
import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import islice
from pathlib import Path

import numpy as np
import shapely

from recap_offline.evaluation.mediapipe_peer import mediapipe_times
from recap_offline.evaluation.table import Row
from recap_ros.arrays import Array
from recap_ros.errors import RecapError
from recap_ros.frame import Frame
from recap_ros.objects.edges import Edges
from recap_ros.objects.following import follow
from recap_ros.objects.tracker import ObjectTracker
from recap_ros.people.body import measure
from recap_ros.people.tracker import PeopleTracker
from recap_ros.pipeline import Pipeline
from recap_ros.scene import Scene

Clip = Callable[[], Iterable[Frame]]
"""Gives a sequence's frames, as often as it is called."""

_REPEATS = 30
_RATE = 30
_ARM_JOINTS = {f"{side}_{name}" for side in ("left", "right") for name in ("elbow", "wrist")}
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
    """Each stage on a frame that shows an object and a person. The last is the baseline: ReCAP in eager float32."""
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
    lens, solver, still = model.lens(track.pose), model.solver, np.zeros_like(track.velocity)
    crop = lens.crop(frame.image, frame.camera)
    tokens, edges = pipeline.encoder(crop), Edges.of(frame, solver, track.pose, track.sighting)
    reading = people.initialiser.read(frame.image, scene.people[0].box)
    stages: dict[str, Callable[[], object]] = {
        "search: whole frame, all finders": lambda: pipeline.search.run(frame.image),
        "encoder: one crop": lambda: pipeline.encoder(crop),
        "object: crop": lambda: lens.crop(frame.image, frame.camera),
        "object: ReCAP after the encoder": lambda: model.network(tokens),
        "object: solver": lambda: solver.fit_dense(track.sighting.estimate),
        "object: whole keyframe": lambda: model.look(frame, lens),
        "object: edge step": lambda: follow(frame, solver, edges, track.pose, still, 1 / _RATE, 1.0),
        "person: initialiser, with the encoder": lambda: people.initialiser.read(frame.image, scene.people[0].box),
        "person: AAM fit of all limbs": lambda: measure(people.limbs, frame.image, reading, people.iterations),
        "encoder and ReCAP on one crop": lambda: model.network(pipeline.encoder(crop)),
    }
    rows = [timed(name, work) for name, work in stages.items()]
    torch.set_num_threads(pipeline.encoder.runtime.threads)
    encoder, recap, pixels = Dinov2(load_file(encoder_checkpoint())), model.torch_network().module, torch.tensor(crop)
    with torch.inference_mode():
        return [*rows, timed("the same in eager float32 torch, on the CPU", lambda: recap(encoder(pixels[None])))]


def against(name: str, ours: Row, theirs: Row) -> Row:
    """How many times faster one row is than another, by the wall and by CPU time."""
    return {
        "work": name,
        "ours, ms": ours["ms"],
        "theirs, ms": theirs["ms"],
        "times as fast": float(theirs["ms"]) / float(ours["ms"]),
        "in CPU time": float(theirs["CPU ms"]) / float(ours["CPU ms"]),
    }


def time_clips(name: str, pipeline: Pipeline, clips: Sequence[Clip], compare: bool = True) -> Row:
    """The mean cost of a frame, searches and keyframes included. `compare` adds the network on every frame.

    As for the peer, a clip's first frame, which is a still, is not in that mean.
    """
    _play(pipeline, [lambda: islice(clips[0](), 2)])
    scenes, times, firsts = _play(pipeline, clips)
    row = _costs(name, times) | {"first frame, ms": 1e3 * float(np.mean(firsts))}
    row["tracks"] = float(np.mean([len(x.objects) + len(x.people) for x in scenes]))
    if not compare:
        return row
    with on_every_frame(pipeline):
        references, reference_times, _ = _play(pipeline, clips)
    return row | {"every frame: ms": 1e3 * float(reference_times[:, 0].mean())} | _gaps(scenes, references)


@contextmanager
def on_every_frame(pipeline: Pipeline) -> Iterator[None]:
    """Within the block, every track gets the whole network on every frame."""
    trackers: list[ObjectTracker | PeopleTracker] = [
        *pipeline.object_trackers.values(),
        *filter(None, [pipeline.people_tracker]),
    ]
    periods = [tracker.keyframe_period for tracker in trackers]
    for tracker in trackers:
        tracker.keyframe_period = 0.0
    yield
    for tracker, period in zip(trackers, periods, strict=True):
        tracker.keyframe_period = period


def time_peer(name: str, peer_python: Path, clips: Sequence[Clip]) -> Row:
    """The cost of a frame to MediaPipe Pose, which follows one person and gives no outlines."""
    return _costs(name, mediapipe_times(peer_python, [np.stack([frame.image for frame in clip()]) for clip in clips]))


def _costs(name: str, times: Array) -> Row:
    """From the (N, 2) wall and CPU seconds of frames."""
    walls, cpu = times[:, 0], float(times[:, 1].sum())
    return {
        "clip": name,
        "frames": len(walls),
        "ms": 1e3 * float(np.mean(walls)),
        "p95 ms": 1e3 * float(np.percentile(walls, 95)),
        "CPU ms": 1e3 * cpu / len(walls),
        "cores at 30 Hz": _RATE * cpu / len(walls),
    }


def _play(pipeline: Pipeline, clips: Sequence[Clip]) -> tuple[list[Scene], Array, list[float]]:
    """The scenes, the (N, 2) wall and CPU seconds of the tracked frames, and the wall seconds of the first ones."""
    scenes, times, firsts = [], [], []
    for clip in clips:
        pipeline.reset()
        # A copy has no grey image from an earlier run.
        for index, frame in enumerate(map(replace, clip())):
            start, cpu_start = time.perf_counter(), time.process_time()
            scenes.append(pipeline.process(frame))
            wall, cpu = time.perf_counter() - start, time.process_time() - cpu_start
            if index:
                times.append((wall, cpu))
            else:
                firsts.append(wall)
    return scenes, np.array(times), firsts


def _gaps(scenes: Sequence[Scene], references: Sequence[Scene]) -> Row:
    """The median difference in the first object's joint; for the first person, the mean one in elbows and wrists, and
    the pooled overlap of the outlines."""
    gaps: dict[str, list[float]] = {"joint gap °": [], "arm gap px": []}
    both = either = 0.0
    for scene, reference in zip(scenes, references, strict=True):
        for ours, theirs in zip(scene.objects[:1], reference.objects, strict=False):
            pairs = zip(ours.joints[:1], theirs.joints, strict=False)
            gaps["joint gap °"] += [np.degrees(abs(joint.position - other.position)) for joint, other in pairs]
        for person, twin in zip(scene.people[:1], reference.people, strict=False):
            for name in _ARM_JOINTS & person.keypoints.keys() & twin.keypoints.keys():
                gaps["arm gap px"].append(math.dist(person.keypoints[name].pixel, twin.keypoints[name].pixel))
            for name in person.outlines.keys() & twin.outlines.keys():
                one, other = (shapely.polygons(x.outlines[name].pixels) for x in (person, twin))
                both, either = both + (one & other).area, either + (one | other).area
    gaps["outline IoU"] = [both / either] if either else []
    # Most limbs rest, and would make the median zero.
    return {name: float(np.median(x) if name == "joint gap °" else np.mean(x)) for name, x in gaps.items() if x}


def time_start(name: str, **options: object) -> Row:
    """A new process's time from its first import to its first scene, and its peak memory."""
    run = subprocess.run([sys.executable, "-c", _START, json.dumps(options)], capture_output=True, check=True)
    seconds, megabytes = json.loads(run.stdout)
    return {"pipeline": name, "seconds to the first result": seconds, "peak MB": round(megabytes)}


def time_command(name: str, *arguments: object) -> Row:
    """A run of `recap` as a process of its own, from its start to its end."""
    command = [sys.executable, "-c", "from recap_offline.cli.main import main; main()", *map(str, arguments)]
    start, before = time.perf_counter(), os.times()
    run = subprocess.run(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True, check=False)
    seconds, after = time.perf_counter() - start, os.times()
    if run.returncode:
        raise RecapError(f"'{name}' failed: {run.stderr.strip().rpartition(os.linesep)[2]}")
    cpu = after.children_user + after.children_system - before.children_user - before.children_system
    return {"command": name, "seconds": seconds, "CPU seconds": cpu}
