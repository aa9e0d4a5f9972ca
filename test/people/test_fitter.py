from dataclasses import replace

import numpy as np
import pytest
import shapely

from recap_offline.evaluation.outlines import on_the_map, pixel_counts, untrimmed
from recap_ros.errors import RecapError
from recap_ros.frame import Frame
from recap_ros.geometry.camera import Camera
from recap_ros.outlines.points import as_complex
from recap_ros.people.aam import OutlineModel
from recap_ros.people.anatomy import SIDES, Limb, chain_of
from recap_ros.people.body import LOST, measure
from recap_ros.people.features import View
from recap_ros.people.fitter import ITERATIONS, fit
from recap_ros.people.lifter import Lifter
from recap_ros.people.limb import Pose
from recap_ros.people.report import Reporter


def overlaps(outlines, labels):
    both, ours, theirs = pixel_counts(outlines, labels).T
    return both / np.maximum(ours + theirs - both, 1)


def outlined(limbs, person, iterations=ITERATIONS, noise=2.0):
    image, labels = person.draw()
    sighting = Reporter(limbs, "abcde")(measure(limbs, image, person.reading(noise), iterations), 400, 240)
    (result,) = Lifter().update(Frame(image, Camera.guess(400, 240)), [sighting])
    return result, overlaps([(name, outline.pixels) for name, outline in result.outlines.items()], labels)


def published(model, person, *args, **options):
    result, scores = outlined({f"{side}_arm": Limb(model, side) for side in SIDES}, person, *args, **options)
    return result, scores[0]


def joint_error(result, person):
    names = [f"{side}_{name}" for side in ("left", "right") for name in ("shoulder", "elbow", "wrist", "hand")]
    found = as_complex(np.array([result.keypoints[name].pixel for name in names]))
    return np.abs(found - np.append(person.chain("left"), person.chain("right"))).mean()


@pytest.mark.parametrize("bend", [0.0, -1.2, 1.5, -2.7])
def test_the_fit_improves_outline_and_joints_at_any_bend(drawn_model, figure, bend):
    person = figure(upper=0.7, lower=0.7 + bend, radius=0.062)
    (start, before), (result, after) = published(drawn_model, person, 0), published(drawn_model, person)
    assert after > max(0.87, before + 0.05)
    assert joint_error(result, person) < joint_error(start, person) + 0.5
    for outline in result.outlines.values():
        assert outline.pixels.shape == (29, 2)
        assert shapely.Polygon(outline.pixels).is_valid


def test_landmarks_run_from_the_shoulder_round_the_hand_and_mirror(drawn_model, figure):
    person = figure()
    result, _ = published(drawn_model, person, noise=0)
    left, right = (as_complex(result.outlines[name].pixels) - person.neck for name in ("left_arm", "right_arm"))
    shoulder, *_, palm = person.chain("left") - person.neck
    assert np.abs(left[[0, 28]] - shoulder).max() < 12
    assert abs(left[14] - palm) < 18
    assert np.abs(left + right.conj()).max() < 2


def test_an_arm_that_the_frame_cuts_is_outlined_as_far_as_it_is_seen(drawn_model, figure):
    result, overlap = published(drawn_model, figure(neck=200 + 205j, upper=1.2, lower=1.4))
    assert overlap > 0.8
    assert set(result.keypoints) == {"left_shoulder", "right_shoulder"}
    assert all(outline.pixels[:, 1].max() == pytest.approx(239) for outline in result.outlines.values())


def test_what_is_hidden_is_left_out(drawn_model, figure):
    person = figure(hidden={"left_upper_arm", "left_lower_arm", "right_lower_arm", "right_wrist"})
    result, overlap = published(drawn_model, person)
    assert set(result.outlines) == {"right_arm"}
    assert not {"left_hand", "right_hand", "right_wrist"} & set(result.keypoints)
    assert overlap > 0.75


def test_the_score_tells_a_fit_from_a_lost_one(drawn_model, figure):
    person = figure()
    view = View.of(person.draw()[0], person.reading(), drawn_model.parts)
    on, off = (Pose(person.chain("left") + shift, 8.0, np.zeros(20), False) for shift in (0, 60j))
    assert fit(drawn_model, view, on, np.full(3, 0.3)).score > 0.8
    assert fit(drawn_model, view, off, np.full(3, 0.3)).score < LOST


@pytest.mark.parametrize("mirrored", [False, True])
def test_the_shape_jacobian_matches_finite_differences(drawn_model, figure, mirrored):
    shape, pose = drawn_model.shape, Pose(figure().chain("left"), 2.0, np.ones(20), mirrored)
    outline = shape.outline(pose)
    numeric = np.array([shape.outline(pose.stepped(step)) - outline for step in 1e-6 * np.eye(29)]).T / 1e-6
    np.testing.assert_allclose(shape.jacobian(pose, outline, shape.skin.frames(pose)), numeric, atol=0.02)


def test_a_stored_model_fits_alike(drawn_model, figure, tmp_path):
    path = tmp_path / "drawn.safetensors"
    drawn_model.write(path, data="drawn", terms="none")
    results = [published(model, figure())[0] for model in (drawn_model, OutlineModel.read(path))]
    np.testing.assert_allclose(*(result.outlines["left_arm"].pixels for result in results), atol=0.1)

    replace(drawn_model, scales=(replace(drawn_model.scales[0], channels=("sonar",)),)).write(path, data="", terms="")
    with pytest.raises(RecapError, match="sonar"):
        OutlineModel.read(path)


def test_a_whole_person_has_five_outlines(drawn_limbs, figure):
    result, scores = outlined(drawn_limbs, figure(whole=True, neck=190 + 50j, metre=120, upper=0.6))
    counts = {name: len(outline.pixels) for name, outline in result.outlines.items()}
    assert counts == {"left_arm": 29, "right_arm": 29, "left_leg": 29, "right_leg": 29, "torso": 24}
    assert scores.min() > 0.8
    left, right = (shapely.Polygon(result.outlines[f"{side}_leg"].pixels) for side in SIDES)
    assert left.centroid.x > right.centroid.x
    assert left.intersection(right).area < 0.05 * left.area


def test_arms_alone_get_no_torso_and_no_legs(drawn_limbs, figure):
    assert set(outlined(drawn_limbs, figure())[0].outlines) == {"left_arm", "right_arm"}


def test_the_trim_follows_what_the_modes_cannot(drawn_arms, figure):
    person = figure(radius=0.085)
    image, labels = person.draw()
    blind, modes = (
        overlaps(untrimmed(limbs, image, [person.reading(2.0)], ITERATIONS), labels)[0]
        for limbs in (on_the_map(drawn_arms), drawn_arms)
    )
    assert outlined(drawn_arms, person)[1][0] > max(blind, modes, 0.9)
    assert blind > 0.75


@pytest.mark.parametrize("up", [-1j, 1j, 1])
def test_a_torso_with_no_hips_in_view_hangs_away_from_the_face(up):
    joints, scores = np.zeros(17, complex), np.zeros(17)
    joints[[0, 5, 6]], scores[[0, 5, 6]] = up * np.array([20 + 5j, 17j, -17j]), 0.9
    chain, _ = chain_of([], joints, scores, 100)
    np.testing.assert_allclose(chain, up * np.array([-50, -25, 0]), atol=3)
    assert not chain_of([], joints, 0 * scores, 100)[1].any()


def test_a_doubtful_knee_with_no_leg_on_the_map_is_left_out(drawn_limbs, figure):
    reading = figure().reading()
    reading.joints[[13, 14]], reading.joint_scores[[13, 14]] = ((220, 200), (180, 200)), (0.35, 0.8)
    sighting = Reporter(drawn_limbs, "abcde")(measure(drawn_limbs, figure().draw()[0], reading, ITERATIONS), 400, 240)
    assert sighting.scores[[13, 14]].tolist() == [0, 0.8]
    assert set(sighting.outlines) == {"left_arm", "right_arm"}
