from pathlib import Path

import cv2
import numpy as np
import pytest

from recap_offline.datasets.coco import read_split
from recap_offline.datasets.people import ELBOWS, KNEES, WRISTS, read_joints, read_parts
from recap_ros.geometry import boxes
from recap_ros.inference.encoder import Encoder
from recap_ros.inference.finder import Detection
from recap_ros.inference.runtime import Runtime
from recap_ros.inference.search import Search
from recap_ros.inference.tokens import CROP
from recap_ros.io.images import read_image
from recap_ros.people.initialiser import (
    PARTS,
    PRESENT,
    SEEN,
    Initialiser,
    best_match,
    crop_around,
    favoured,
    moved,
    peaks,
)
from recap_ros.people.report import SURE

PEOPLE = Path(__file__).resolve().parents[3] / "shared/data/people"
needs_photos = pytest.mark.skipif(not PEOPLE.is_dir(), reason="../shared is absent")


@pytest.fixture(scope="module")
def encoder():
    return Encoder(Runtime(threads=1))


@pytest.fixture(scope="module")
def initialiser(encoder):
    return Initialiser(encoder)


@pytest.fixture(scope="module")
def readings(encoder, initialiser):
    search = Search(encoder, {"people": initialiser.find})

    def read_all(image):
        found = [initialiser.read(image, detection.box) for detection in search.run(image)["people"]]
        return [reading for reading in found if reading.score >= PRESENT]

    return read_all


def test_a_crop_is_centred_on_its_box_with_a_margin():
    edges = moved(np.array([[-0.5, -0.5], [CROP - 0.5, CROP - 0.5]]), crop_around(np.array([10.0, 20, 60, 120])))
    np.testing.assert_allclose(edges, [[-25, 10], [95, 130]])


def test_a_peak_is_placed_between_cells_and_scored_by_its_own_mass():
    heat = np.zeros((32, 32, 3), np.float32)
    heat[4, 10, 0], heat[4, 11, 0], heat[20, 20, 0] = 0.45, 0.15, 0.3
    heat[0, 31, 1] = 0.5
    cells, scores = peaks(heat)
    np.testing.assert_allclose(cells[:2], [[10.25, 4], [31, 0]], atol=1e-5)
    np.testing.assert_allclose(scores, [0.6, 0.5, 0], atol=1e-6)
    assert np.isfinite(cells).all()


def test_the_expected_place_decides_between_rival_peaks_but_not_against_a_sure_one():
    heat = np.zeros((32, 32, 3), np.float32)
    heat[4, 10], heat[20, 20] = (0.3, 0.02, 0.3), (0.6, 0.95, 0.6)
    weighted = favoured(heat, np.array([[11, 6], [11, 6], [np.nan, np.nan]]))
    np.testing.assert_allclose(peaks(weighted)[0], [[10, 4], [20, 20], [20, 20]])
    np.testing.assert_allclose(weighted.sum((0, 1)), heat.sum((0, 1)), rtol=1e-5)


def test_a_clearer_neighbour_does_not_take_over_the_reading():
    box = np.array([0.0, 0, 40, 100])
    own, neighbour = Detection(box + 2, 0.5), Detection(box + np.array([18, 0, 18, 0]), 0.9)
    assert best_match([neighbour, own], box) is own
    assert best_match([Detection(box + 90, 0.9)], box).score == 0


@needs_photos
def test_a_mirrored_reading_comes_back_in_the_image_s_own_places_and_sides(initialiser):
    photo = read_split(PEOPLE / "youtube_pose", "validation")[0]
    plain, mirrored = (initialiser.read(read_image(photo.path), photo.boxes("person")[0], x) for x in (False, True))
    assert np.abs(plain.joints - mirrored.joints)[ELBOWS + WRISTS].max() < 12
    assert (plain.parts.argmax(2) == mirrored.parts.argmax(2)).mean() > 0.9
    assert boxes.iou(plain.box, mirrored.box) > 0.8


@pytest.mark.parametrize("box", [(10, 10, 80, 100), (50, 50, 50, 50), (-300, -300, -200, -100), (-900, -900, 900, 900)])
def test_a_blank_image_shows_nobody_whatever_the_box(initialiser, box):
    reading = initialiser.read(np.full((120, 160, 3), 128, np.uint8), np.array(box, float))
    assert reading.score < PRESENT
    assert (reading.joint_scores < SEEN).all()
    assert np.isfinite(reading.joints).all()
    np.testing.assert_allclose(reading.parts.sum(-1), 1, atol=1e-4)


@needs_photos
def test_small_people_off_centre_are_found_with_their_arms_and_no_invented_legs(readings):
    room = cv2.resize(read_image(read_split(PEOPLE / "indoor_backgrounds", "validation")[0].path), (640, 480))
    hits = []
    for photo in read_split(PEOPLE / "youtube_pose", "validation")[::9]:
        frame, image = room.copy(), read_image(photo.path)
        frame[-image.shape[0] :, -image.shape[1] :] = image
        truth = read_joints(photo.annotations[0]) + np.subtract((640, 480), image.shape[1::-1])
        reading = readings(frame)[0]
        errors = np.linalg.norm(reading.joints - truth, axis=1) / np.linalg.norm(truth[5] - truth[6])
        hits.append(((errors < 0.25) & (reading.joint_scores >= SEEN))[ELBOWS + WRISTS])
        assert (reading.joint_scores[KNEES[0] :] < SURE).all()
    assert np.mean(hits) > 0.85


@needs_photos
def test_part_maps_cover_the_labelled_arms(initialiser):
    arms = [PARTS.index("upper_arm"), PARTS.index("lower_arm")]
    both = either = 0
    for photo in read_split(PEOPLE / "pascal_person_part", "validation")[:40]:
        found = photo.boxes("person")
        reading = initialiser.read(read_image(photo.path), found[boxes.area(found).argmax()])
        flags = cv2.INTER_NEAREST | cv2.WARP_INVERSE_MAP
        labels = cv2.warpAffine(read_parts(photo), reading.image_from_map, reading.parts.shape[:2], flags=flags)
        truth, ours = np.isin(labels, arms), reading.parts[..., arms].sum(-1) > 0.5
        both, either = both + (truth & ours).sum(), either + (truth | ours).sum()
    assert both / either > 0.6


@needs_photos
def test_empty_rooms_show_nobody(readings):
    rooms = read_split(PEOPLE / "indoor_backgrounds", "validation")
    assert [photo.path.name for photo in rooms if readings(read_image(photo.path))] == []
