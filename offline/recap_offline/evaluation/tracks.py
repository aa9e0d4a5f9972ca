"""How steady and how honest object tracks are, on rendered clips."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np
from scipy.spatial.transform import Rotation

from recap_offline.evaluation.table import Row
from recap_offline.synthetic.object_clips import PULLED, ObjectClip
from recap_offline.synthetic.sensor import CAMERA, FPS
from recap_ros.arrays import Array
from recap_ros.frame import Frame
from recap_ros.geometry.kinematics import SIZE
from recap_ros.geometry.transforms import angle_between, apply, invert
from recap_ros.objects.result import ArticulatedObject
from recap_ros.pipeline import Pipeline
from recap_ros.scene import Scene

_NINETY_PERCENT = 1.645
_FLIP = math.radians(45)
_STILL_FRAMES, _RETURN_FRAMES = 45, 45
_DROPOUT = range(30, 90)
_KEEP_LOST = 5.0


def played(pipeline: Pipeline, frames: Iterable[Frame], sizes: dict[str, float] | None = None) -> list[Scene]:
    """The scenes of one sequence."""
    pipeline.reset()
    pipeline.configure(sizes or {}, _KEEP_LOST)
    return [pipeline.process(frame) for frame in frames]


def steadiness(pipeline: Pipeline, stills: ObjectClip, count: int) -> Row:
    """For the first stills in which the object is found: its jitter, and the delays when a card hides it for a time."""
    jitters, delays = [], []
    kept: list[bool] = []
    for index in range(len(stills.states)):
        first = _matched(played(pipeline, stills.frames([index]))[0], stills, index)
        if len(kept) == count or first is None or not first.joints:
            continue
        hidden = range(_STILL_FRAMES, _STILL_FRAMES + 15 + 7 * len(kept))
        frames = stills.frames([index] * (hidden.stop + _RETURN_FRAMES))
        scenes = played(
            pipeline, (_covered(x, first.box, step) if step in hidden else x for step, x in enumerate(frames))
        )
        items = [_matched(scene, stills, index) for scene in scenes]
        jitters.append(np.std([item.joints[0].position for item in items[: hidden.start] if item and item.joints]))
        listed = np.array([first.id in {item.id for item in scene.objects} for scene in scenes])
        found = np.array([item is not None for item in items])
        delays.append([_delay(~listed[hidden.start : hidden.stop]), _delay(found[hidden.stop :])])
        kept.append(items[-1] is not None and items[-1].id == first.id)
        unit, name = (1e3, "mm") if first.joints[0].type == "prismatic" else (180 / math.pi, "°")
    if not kept:
        return {"objects": 0}
    lost, found_again = np.max(delays, 0).tolist()
    row: Row = {"objects": len(kept), "jitter": f"{unit * max(jitters):.2f} {name}", "lost after, s": lost}
    return row | {"found after, s": found_again, "same id": sum(kept)}


def orbit(pipeline: Pipeline, clip: ObjectClip, fixed: bool) -> Row:
    """Ids and flips through an orbit. With `fixed` there is depth too, but for two seconds in the middle."""
    frames = clip.frames(depth=fixed, fixed=fixed)
    scenes = played(pipeline, (replace(x, depth=None) if i in _DROPOUT else x for i, x in enumerate(frames)))
    items = {index: item for index, scene in enumerate(scenes) if (item := _matched(scene, clip, index))}
    row: Row = {"tracked %": 100 * len(items) / len(scenes), "ids": len({item.id for item in items.values()})}
    if len(items) < 2:
        return row
    bases = np.array([clip.world_from_camera[i] @ item.parts[0].camera_from_part for i, item in items.items()])
    row |= count_flips(bases)
    if fixed and (dropped := np.isin(list(items), _DROPOUT)).any():
        errors = np.linalg.norm(bases[:, :3, 3] - clip.world_from_base[0, 0, :3, 3], axis=1)
        row["depth scale in the dropout %"] = 100 * float(
            np.mean([x.scale == "depth" for x in items.values()], where=dropped)
        )
        row["error with depth, cm"], row["in the dropout"] = (
            100 * float(np.median(errors[x])) for x in (~dropped, dropped)
        )
    return row


def count_flips(bases: Array) -> Row:
    """The sudden turns in the (N, 4, 4) poses of something that stands still, and the largest turn from their mean."""
    turns = Rotation.from_matrix(bases[:, :3, :3])
    flips = int(((turns[1:] * turns[:-1].inv()).magnitude() > _FLIP).sum())
    return {"flips": flips, "worst turn °": float(np.degrees((turns * turns.mean().inv()).magnitude().max()))}


def position_errors(pipeline: Pipeline, stills: ObjectClip, category: str) -> dict[str, list[tuple[float, float]]]:
    """By the source of scale, the error of each still's base and its stated sigma."""
    errors: dict[str, list[tuple[float, float]]] = {"prior": [], "configured": [], "depth": []}
    width_of = pipeline.object_trackers[category].model.category.width_of
    for index, frame in enumerate(stills.frames(depth=True)):
        scenes = played(pipeline, [plain := replace(frame, depth=None)])
        pipeline.configure({category: width_of(stills.layouts[index, 0])}, _KEEP_LOST)
        scenes.append(pipeline.process(plain))
        scenes.append(pipeline.process(frame))
        true = (invert(stills.world_from_camera[index]) @ stills.world_from_base[index, 0])[:3, 3]
        for source, scene in zip(errors, scenes, strict=True):
            if (item := _matched(scene, stills, index)) and item.scale == source:
                errors[source].append((float(np.linalg.norm(item.parts[0].camera_from_part[:3, 3] - true)), item.sigma))
    return errors


def coverage(errors: Sequence[tuple[float, float]]) -> Row:
    """How often the stated 90 % interval holds the truth."""
    if not errors:
        return {"stills": 0}
    misses, sigmas = np.array(errors).T
    return {
        "stills": len(errors),
        "median error, cm": 100 * float(np.median(misses)),
        "median sigma, cm": 100 * float(np.median(sigmas)),
        "covered %": 100 * float(np.mean(misses < _NINETY_PERCENT * sigmas)),
    }


def approach(pipeline: Pipeline, clip: ObjectClip) -> Row:
    """The approached drawer in the fixed frame, with depth: how far its base wanders and its opening is off."""
    scenes = played(pipeline, clip.frames(depth=True, fixed=True))
    row, items = _one_drawer(scenes, clip)
    if items:
        bases = np.array([clip.world_from_camera[i] @ item.parts[0].camera_from_part for i, item in items.items()])
        openings = [apply(clip.world_from_camera[i], _opening(item)) for i, item in items.items()]
        true = apply(clip.world_from_base[0, PULLED], _true_opening(clip, 0, PULLED))
        row["base wanders, cm"] = 100 * float(
            np.linalg.norm(bases[:, :3, 3] - np.median(bases[:, :3, 3], 0), axis=1).max()
        )
        row["opening off, worst cm"] = 100 * float(np.linalg.norm(openings - true, axis=1).max())
    return row


def pull(pipeline: Pipeline, clip: ObjectClip) -> Row:
    """The pulled one of three identical drawers, from colour alone, with its width configured."""
    scenes = played(pipeline, clip.frames(), {"drawer": float(clip.layouts[0, PULLED, 0, SIZE, 1])})
    row, items = _one_drawer(scenes, clip)
    names = {item.id for item in items.values()}
    others = [x.joints[0].position for scene in scenes for x in scene.objects if x.id not in names and x.joints]
    return {"found shut": len(scenes[0].objects)} | row | {"others' travel, worst mm": 1e3 * max(others, default=0.0)}


def _one_drawer(scenes: Sequence[Scene], clip: ObjectClip) -> tuple[Row, dict[int, ArticulatedObject]]:
    items = {index: item for index, scene in enumerate(scenes) if (item := _matched(scene, clip, index, PULLED))}
    travels = {index: item.joints[0].position for index, item in items.items() if item.joints}
    row: Row = {"tracked %": 100 * len(items) / len(scenes), "ids": len({item.id for item in items.values()})}
    row["with its joint %"] = 100 * len(travels) / len(scenes)
    true = clip.states[list(travels), PULLED, 0]
    if true.any():
        errors = 1e3 * np.abs(list(travels.values()) - true)
        row["travel off while open, median mm"], row["worst"] = float(np.median(errors[true > 0])), float(errors.max())
    return row, items


def _opening(item: ArticulatedObject) -> Array:
    return item.parts[0].at(np.array([0.5, 0.0, 0.0]))


def _true_opening(clip: ObjectClip, index: int, which: int) -> Array:
    return clip.layouts[index, which, 0, SIZE] * (0.5, 0, 0)


def _matched(scene: Scene, clip: ObjectClip, index: int, which: int = 0) -> ArticulatedObject | None:
    """The object whose base's middle, or for furniture its opening, is seen within the true one's."""
    camera_from_base = invert(clip.world_from_camera[index]) @ clip.world_from_base[index, which]
    size = clip.layouts[index, which, 0, SIZE]

    def miss(item: ArticulatedObject) -> float:
        built_in = item.category in ("drawer", "cabinet")
        true = apply(camera_from_base, _true_opening(clip, index, which) * built_in)
        seen = _opening(item) if built_in else item.parts[0].camera_from_part[:3, 3]
        return angle_between(seen, true) * float(np.linalg.norm(true) / (size[1:].min() if built_in else size.max()))

    nearest = min(scene.objects, key=miss, default=None)
    return nearest if nearest and miss(nearest) < 0.5 else None


def _covered(frame: Frame, box: Array, step: int) -> Frame:
    """Behind a card whose shade keeps changing, so that the search never rests."""
    image = frame.image.copy()
    left, top, right, bottom = (box + 0.03 * CAMERA.width * np.array([-1, -1, 1, 1])).clip(0).astype(int)
    image[top:bottom, left:right] = np.array((120, 90, 55)) + 3 * step % 100
    return replace(frame, image=image)


def _delay(happened: Array) -> float:
    return float(happened.argmax()) / FPS if happened.any() else math.inf
