import itertools
import re
from dataclasses import replace

import numpy as np
import pytest

from recap_offline.datasets.limbs import LEG
from recap_ros.frame import Frame
from recap_ros.geometry import boxes
from recap_ros.geometry.camera import Camera
from recap_ros.inference.errands import Errands
from recap_ros.inference.finder import Detection
from recap_ros.outlines.points import as_complex
from recap_ros.people import newcomers, track
from recap_ros.people import tracker as module
from recap_ros.people.body import blend, measure
from recap_ros.people.identity import Likeness, new_ids
from recap_ros.people.initialiser import Reading
from recap_ros.people.result import OUTLINES

CAMERA = Camera.guess(400, 240)


class Stage:
    """Shows figures to a tracker at 30 Hz, and reads them for it in the network's place."""

    def __init__(self, monkeypatch, limbs):
        monkeypatch.setattr(module, "Initialiser", lambda *_: self)
        monkeypatch.setattr(module, "read_limbs", lambda *_: limbs)
        monkeypatch.setattr(newcomers, "studied", lambda _initialiser, _image, reading, _box: reading)
        self.tracker, self.reads, self.boxes = module.PeopleTracker(None), [], []
        self.image, self.noise, self.confused = np.zeros((240, 400, 3), np.uint8), 0, False

    def read(self, image, box, mirror=False, **_):
        self.reads[-1] += 1
        self.boxes.append(box)
        readings = [figure.reading(1.0, len(self.reads)) for figure in self.figures]
        nobody = Reading(0.0, box, np.zeros((17, 2)), np.zeros(17), np.zeros((64, 64, 7)), np.eye(3)[:2])
        # Of two who overlap much, the network reads the one in front, who is drawn last.
        if len(readings) > 1 and boxes.iou(readings[0].box, readings[-1].box) > 0.6:
            readings = readings[-1:]
        reading = max(readings, key=lambda reading: boxes.iou(reading.box, box), default=nobody)
        return reading.exchanged() if self.confused else reading

    def show(self, *figures, found=()):
        self.figures = figures
        self.reads.append(0)
        self.image[:] = 60
        for figure in figures:
            figure.draw(self.image)
        noise = np.random.default_rng(len(self.reads)).normal(0, self.noise, self.image.shape) if self.noise else 0
        self.image[:] = np.clip(self.image + noise, 0, 255)
        detections = [Detection(figure.reading().box, 0.9) for figure in found]
        return self.tracker.update(Frame(self.image, CAMERA, len(self.reads) / 30), detections)


@pytest.fixture
def stage(monkeypatch, drawn_limbs):
    return Stage(monkeypatch, drawn_limbs)


def test_one_update_gives_a_still_its_full_result_in_metres(stage, figure):
    (person,) = stage.show(figure(), found=[figure()])
    assert re.fullmatch("[a-z]{5}", person.id)
    assert person.distance == pytest.approx(CAMERA.fx / 160, rel=0.2)
    for outline in person.outlines["left_arm"], person.outlines["right_arm"]:
        np.testing.assert_allclose(CAMERA.project(outline.points), outline.pixels, atol=1e-6)


@pytest.mark.parametrize(("period", "reads"), [(module.KEYFRAME_PERIOD, range(2, 9)), (0, [31])])
def test_a_waving_hand_is_followed_between_keyframes(stage, figure, period, reads):
    stage.tracker.keyframe_period, ids = period, set()
    for step in range(30):
        now = figure(neck=190 + step + 70j, lower=0.4 - np.sin(step / 8))
        (person,) = stage.show(now, found=[now] * (step % 12 == 0))
        ids.add(person.id)
        assert abs(as_complex(person.keypoints["left_hand"].pixel) - now.chain("left")[3]) < 5
    assert len(ids) == 1
    assert sum(stage.reads) in reads


def test_late_keyframes_keep_up_with_a_waving_hand_and_drop_someone_who_vanishes(stage, figure, slow_processor):
    stage.tracker.errands, stage.tracker.keyframe_period = Errands(background=True), 0.15
    shown, read = [], stage.read

    def read_as_it_was(image, box, **options):
        stage.figures = next((figures for drawn, figures in shown if (drawn == image).all()), stage.figures)
        return read(image, box, **options)

    stage.read = read_as_it_was
    for step in range(30):
        now = figure(neck=190 + 2 * step + 70j, lower=0.4 - np.sin(step / 8))
        (person,) = stage.show(now, found=[now] * (step == 0))
        shown.append((stage.image.copy(), [now]))
        assert abs(as_complex(person.keypoints["left_hand"].pixel) - now.chain("left")[3]) < 5
    assert len(slow_processor) >= 5
    assert stage.tracker.tracks[0].likeness.stamp > 0.7
    assert not any([stage.show() for _ in range(10)][8:])


def test_a_still_person_under_sensor_noise_keeps_still(stage, figure):
    stage.tracker.keyframe_period, stage.noise = 0.1, 4
    person = figure(whole=True, neck=200 + 50j, metre=115)
    results = [stage.show(person, found=[person] * (step == 0))[0] for step in range(16)]
    assert sum(stage.reads) > 4
    for name in OUTLINES:
        assert np.std([result.outlines[name].pixels for result in results], 0).max() < 0.5


def test_legs_and_torso_are_carried_between_keyframes(stage, figure):
    walk = [figure(whole=True, neck=150 + 2 * step + 50j, metre=115) for step in range(8)]
    first, *_, last = (stage.show(now, found=[now] * (now is walk[0]))[0] for now in walk)
    assert not any(stage.reads[1:])
    for name in OUTLINES:
        assert (last.outlines[name].pixels - first.outlines[name].pixels).mean(0) == pytest.approx((14, 0), abs=2)


def test_ids_hold_when_one_passes_in_front_of_another_who_is_found_again_with_no_search(stage, figure):
    pose = {"whole": True, "metre": 100, "upper": 1.3, "lower": 1.3}
    behind, ids = figure(neck=200 + 50j, colour=(60, 170, 220), **pose), {"behind": set(), "in front": set()}
    for step in range(40):
        passer = figure(neck=80 + 6 * step + 50j, **pose)
        people = stage.show(behind, passer, found=[behind, passer] * (step == 0))
        for person in people if abs(passer.neck - behind.neck) > 40 else ():
            ids["behind" if abs(person.outlines["torso"].pixels[:, 0].mean() - 200) < 20 else "in front"].add(person.id)
    assert len(people) == 2
    assert len(ids["behind"]) == len(ids["in front"]) == 1
    assert ids["behind"] != ids["in front"]


def test_someone_who_stands_close_beside_another_is_read_in_a_box_that_grows_with_their_reach(stage, figure):
    other, pose = figure(neck=150 + 70j, upper=1.3, lower=1.3, colour=(60, 170, 220)), {"neck": 215 + 70j}
    stage.tracker.keyframe_period = 0
    for step, angle in enumerate(np.linspace(1.3, 0.1, 12)):
        reaching = figure(upper=angle, lower=angle, **pose)
        stage.show(other, reaching, found=[other, reaching] * (step == 0))
    stage.show(other, reaching)
    assert len(stage.tracker.tracks) == 2
    assert max(box[2] for box in stage.boxes) == pytest.approx(reaching.reading().box[2], abs=3)


def test_sides_change_only_when_the_network_insists(stage, figure):
    stage.tracker.keyframe_period = 0
    stage.show(figure(), found=[figure()])
    stage.show(figure())
    stage.confused = True
    wrists = [stage.show(figure())[0].keypoints["left_wrist"].pixel[0] for _ in range(4)]
    assert [x > 200 for x in wrists] == [True, True, False, False]


def test_two_people_keep_their_ids_and_take_turns(stage, figure):
    pair = [figure(neck=x + 70j, upper=1.3, lower=1.2) for x in (100, 300)]
    first = [person.id for person in stage.show(*pair, found=pair * 2)]
    assert len(set(first)) == len(first) == 2
    for _ in range(35):
        assert [person.id for person in stage.show(*pair)] == first
    assert max(stage.reads[1:]) == 1
    assert sum(stage.reads[1:]) >= 2


def test_a_walker_is_found_beside_the_box_of_a_late_search(stage, figure):
    then, now = (figure(neck=x + 50j, whole=True, metre=100, upper=1.3, lower=1.3) for x in (150, 230))
    there = Detection(now.reading().box, 0.9)
    stage.show()
    read = stage.read
    stage.read = lambda image, box, **options: replace(
        read(image, box, **options), score=float(boxes.iou(box, there.box) > 0.5), around=(there,)
    )
    (person,) = stage.show(now, found=[then])
    assert person.outlines["torso"].pixels[:, 0].mean() == pytest.approx(230, abs=5)


def test_a_loose_box_on_a_tracked_person_makes_no_twin(stage, figure):
    assert len(stage.show(figure(), found=[figure(), figure(metre=90)])) == 1
    assert stage.reads == [3]


@pytest.mark.parametrize(("frames", "colour", "same"), [(9, 190, True), (9, 0, False), (100, 190, False)])
def test_a_person_who_vanishes_is_dropped_in_time_and_known_again_for_a_while(stage, figure, frames, colour, same):
    (before,) = stage.show(figure(), found=[figure()])
    assert not any([stage.show() for _ in range(frames)][8:])
    comer = figure(colour=(colour, 150, 120))
    assert (stage.show(comer, found=[comer])[0].id == before.id) == same


def test_someone_who_walks_out_is_not_published_on_a_guess_at_their_sides(stage, figure, monkeypatch):
    stage.tracker.keyframe_period, shown = 0, []
    monkeypatch.setattr(track, "shows_sides", lambda reading: reading.box[2] < CAMERA.width - 2)
    for neck in [*range(270, 350, 8), *[350] * 24]:
        now = figure(neck=neck + 70j)
        shown.append([person.id for person in stage.show(now, found=[now] * (not shown))])
    assert shown[9] == []
    assert shown[0] == shown[-1] != []


def test_a_stranger_is_not_learnt_from_keyframes_in_quick_succession():
    known = Likeness({("torso", 0): np.zeros(3)}, 9.0, 0j, np.zeros(4), 0.0)
    for step, size in enumerate((11, 12, 13), 1):
        known = known.updated(Likeness({("torso", 0): np.full(3, 25.0 * step)}, size, 0j, np.zeros(4), step / 10), True)
    assert known.unlike(Likeness({("torso", 0): np.full(3, 75.0)}, 13.4, 0j, np.zeros(4), 0.4))


def test_ids_do_not_repeat():
    assert len(set(itertools.islice(new_ids(), 50_000))) == 50_000


def test_a_lone_arm_keeps_its_side_when_the_network_wavers(stage, figure):
    right = {f"right_{name}" for name in ("shoulder", "elbow", "wrist", "upper_arm", "lower_arm")}
    arm = figure(hidden={"left_shoulder", *right})
    stage.tracker.keyframe_period = 0
    assert set(stage.show(arm, found=[arm])[0].outlines) == {"left_arm"}
    stage.confused = True
    assert [set(stage.show(arm)[0].outlines) for _ in range(5)] == [{"left_arm"}] * 5


def test_keyframes_in_quick_succession_fit_the_arms_anew_but_the_trunk_only_now_and_then(stage, figure, monkeypatch):
    stage.tracker.keyframe_period, kept = 0.09, []
    monkeypatch.setattr(module, "measure", lambda *a, **k: kept.append(set(k.get("kept", ()))) or measure(*a, **k))
    for step in range(30):
        now = figure(whole=True, neck=150 + 2 * step + 50j, metre=115)
        (person,) = stage.show(now, found=[now] * (step == 0))
    assert not any(name.endswith("arm") for names in kept for name in names)
    assert 4 <= sum("torso" in names for names in kept) < len(kept) - 3
    assert abs(person.outlines["torso"].pixels[:, 0].mean() - now.neck.real) < 3


def test_legs_that_go_on_behind_a_table_keep_to_their_sides(stage, figure):
    hidden = {f"{side}_{name}" for side in ("left", "right") for name in ("knee", "ankle", "lower_leg")}
    seated = figure(whole=True, neck=200 + 50j, metre=115, upper=0.0, hidden=hidden)
    (person,) = stage.show(seated, found=[seated])
    left, right = (person.outlines[f"{side}_leg"].pixels for side in ("left", "right"))
    assert left[:, 0].mean() > 205
    assert right[:, 0].mean() < 195
    assert min(left[:, 1].mean(), right[:, 1].mean()) > seated.chain("left", LEG)[0].imag


def test_someone_whom_no_search_has_found_does_not_take_the_id_of_whoever_they_step_before(stage, figure):
    own = figure(whole=True, neck=200 + 50j, metre=100)
    stranger = figure(whole=True, neck=205 + 40j, metre=145, colour=(20, 220, 220))
    stage.tracker.keyframe_period = 0
    (first,) = stage.show(own, found=[own])
    assert [stage.show(stranger) for _ in range(6)] == [[]] * 6
    assert [person.id for _ in range(6) for person in stage.show(own)][-1] == first.id


def test_a_change_of_light_makes_nobody_a_stranger(stage, figure):
    stage.tracker.keyframe_period = 0
    (first,) = stage.show(figure(whole=True, metre=100), found=[figure(whole=True, metre=100)])
    assert [person.id for person in stage.show(figure(whole=True, metre=100, colour=(20, 220, 220)))] == [first.id]


def test_the_side_of_an_arm_that_came_in_first_gives_way_as_soon_as_the_body_shows(stage, figure):
    right = {f"right_{name}" for name in ("shoulder", "elbow", "wrist", "upper_arm", "lower_arm")}
    arm = figure(hidden={"left_shoulder", *right})
    stage.tracker.keyframe_period = 0
    stage.show(arm, found=[arm])
    stage.show(arm)
    stage.confused = True
    assert stage.show(figure())[0].keypoints["right_wrist"].pixel[0] > 200


@pytest.mark.parametrize(("upper", "stays"), [(1.25, True), (-0.3, False)])
def test_an_arm_at_rest_gives_way_only_to_a_sure_reading_that_is_far_from_it(drawn_limbs, figure, upper, stays):
    poses = figure(upper=1.3, lower=1.3), figure(upper=upper, lower=upper)
    old, new = (measure(drawn_limbs, pose.draw()[0], pose.reading(), 1) for pose in poses)
    old = replace(old, fits={name: replace(item, score=1.0) for name, item in old.fits.items()})
    assert (blend(drawn_limbs, old, new, set(old.fits)).fits["left_arm"] is old.fits["left_arm"]) == stays
