import json

import numpy as np
import PIL.Image
import pytest

from recap_offline.annotation.fusion import correct
from recap_offline.annotation.refit import Refit
from recap_offline.cli import correct as verb
from recap_offline.cli.main import main
from recap_ros.people.result import COCO_JOINTS, MIRRORED

ARM = 100.0
RNG = np.random.default_rng(0)
TRUTH = RNG.uniform(50, 350, (40, 17, 2))
FITS = [Refit(x + RNG.normal(0, 3, x.shape), np.full(17, 0.98), ARM) for x in TRUTH]
NOISY = TRUTH + RNG.normal(0, 0.1 * ARM, TRUTH.shape)


def error(joints):
    return np.linalg.norm(joints - TRUTH, axis=-1)[:, 5:].mean()


def test_noise_is_halved_and_clean_labels_stay():
    assert error(NOISY + correct(NOISY, FITS).moves) < error(NOISY) / 2
    assert not correct(TRUTH, FITS).moves.any()


def test_the_labels_keep_their_sides():
    swapped = [Refit(fit.joints[MIRRORED], fit.scores, ARM) for fit in FITS]
    assert error(NOISY + correct(NOISY, swapped).moves) < error(NOISY) / 2


def test_a_doubtful_fit_or_one_on_somebody_else_moves_nothing():
    fits = [Refit(FITS[0].joints, np.full(17, 0.3), ARM), Refit(FITS[1].joints + 900, FITS[1].scores, ARM), *FITS[2:]]
    result = correct(NOISY, fits)
    assert not result.moves[:2].any()
    assert not result.checked[:2].any()
    assert result.moves[2:, 5:].any(-1).mean() > 0.9


@pytest.fixture
def file(tmp_path, monkeypatch):
    fits = iter(FITS)
    monkeypatch.setattr(verb, "Refitter", lambda _: lambda image, box: next(fits))
    PIL.Image.new("RGB", (400, 400)).save(tmp_path / "a.jpg")
    # The file's own order of keypoints, with one that is not COCO's and one without a label.
    names = ["tail", *(name.replace("_", " ").title() for name in COCO_JOINTS[::-1])]
    people = []
    for index, joints in enumerate(NOISY):
        keypoints = [7, 8, 1, 0, 0, 0, *np.c_[joints + 0.5, [2] * 17][-2::-1].ravel().tolist()]
        people.append({"id": index, "image_id": int(index == 39), "category_id": 1, "keypoints": keypoints, "é": [1]})
    images = [{"id": 0, "file_name": "a.jpg"}, {"id": 1, "file_name": "gone.jpg"}]
    content = {"info": {"x": 1}, "images": images, "annotations": people, "categories": [{"id": 1, "keypoints": names}]}
    (tmp_path / "people.json").write_text(json.dumps(content))
    return tmp_path / "people.json"


def test_the_new_file_differs_only_in_its_joints_and_says_how_far_they_moved(file, capsys):
    before = json.loads(file.read_text())
    main(["correct", str(file), "--threads", "1"])
    assert "gone.jpg is missing" in capsys.readouterr().err
    assert json.loads(file.read_text()) == before
    after = json.loads(file.with_name("people_corrected.json").read_text())
    for old, new in zip(before["annotations"][:-1], after["annotations"][:-1], strict=True):
        first, second = (np.reshape(x.pop("keypoints"), (-1, 3)) for x in (old, new))
        np.testing.assert_allclose(np.linalg.norm(first - second, axis=1), new.pop("keypoints_moved"), atol=0.01)
        assert (first[[0, 1, -1]] == second[[0, 1, -1]]).all()
        assert (first != second)[:, :2].any()
        assert new.pop("keypoints_checked")[:3] == [False, False, True]
    assert after == before


def test_the_input_is_never_overwritten_even_through_a_link(file):
    file.with_name("link.json").symlink_to(file)
    for output in (file, file.with_name("link.json"), file.parent / "new" / ".." / file.name):
        with pytest.raises(SystemExit, match="not overwritten"):
            main(["correct", str(file), "-o", str(output)])
