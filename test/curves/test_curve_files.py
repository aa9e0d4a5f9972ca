import base64
import json
from io import BytesIO

import cv2
import numpy as np
import PIL.Image
import pytest
import shapely

from recap_offline.curves.masks import filled, outlines
from recap_offline.curves.read import read_samples
from recap_ros.errors import RecapError

CORNERS = [[20, 10], [70, 10], [70, 40], [20, 40]]
BOW = [[20, 10], [70, 40], [70, 10], [20, 40]]
MASK = np.zeros((60, 80), np.uint8)
MASK[10:40, 20:70] = 1
RUNS = [20 * 60 + 10, *[30, 30] * 49, 30, 20 + 10 * 60]
PACKED = "jU1n0n0" + "0" * 97 + "^b0"
NAMES = ("a", "b b", "ç")


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "images").mkdir()
    for name in NAMES:
        PIL.Image.new("RGB", (80, 60)).save(tmp_path / "images" / f"{name}.jpg")
    return tmp_path


def coco(folder, *segmentations, **fields):
    images = [{"id": i, "file_name": f"{name}.jpg", "width": 80, "height": 60} for i, name in enumerate(NAMES)]
    rows = [{"id": i, "image_id": i % 3, "category_id": 1, "segmentation": x} for i, x in enumerate(segmentations)]
    categories = [{"id": 1, "name": "tray", "keypoints": ["front", "back"]}]
    content = {"images": images, "annotations": [row | fields for row in rows], "categories": categories}
    (folder / "labels.json").write_text(json.dumps(content))


def labelme(folder, *shapes):
    for name in NAMES:
        content = {"shapes": shapes, "imagePath": f"images\\{name}.jpg", "imageWidth": 80, "imageHeight": 60}
        (folder / f"{name}.json").write_text(json.dumps(content), "utf-8-sig")


def shape(label, points, kind="polygon", **fields):
    return {"label": label, "points": points, "shape_type": kind, **fields}


def cvat(folder, body):
    images = "".join(f'<image name="{name}.jpg" width="80" height="60">{body}</image>' for name in NAMES)
    (folder / "annotations.xml").write_text(f"<annotations><version>1.1</version>{images}</annotations>", "utf-8")


def masks(folder, picture):
    (folder / "masks").mkdir()
    for name in NAMES:
        picture.save(folder / "masks" / f"{name}.png")


def pts(folder, points):
    rows = "\r\n".join(f"{x}\t{y}" for x, y in points)
    for name in NAMES:
        (folder / "images" / f"{name}.pts").write_text(f"version: 1\nn_points:  {len(points)}\n{{\n{rows}\n}}\n")


def png_text(array):
    PIL.Image.fromarray(array).save(stream := BytesIO(), "png")
    return base64.b64encode(stream.getvalue()).decode()


def palette():
    picture = PIL.Image.fromarray(np.where(cv2.dilate(MASK, None) > MASK, 255, MASK * 7).astype(np.uint8))
    picture.putpalette(list(range(256)) * 3)
    return picture


WRITERS = {
    "coco polygon": lambda x: coco(x, *[[np.ravel(CORNERS).tolist()]] * 3),
    "coco runs": lambda x: coco(x, *[{"size": [60, 80], "counts": RUNS}] * 3),
    "coco packed runs": lambda x: coco(x, *[{"size": [60, 80], "counts": PACKED}] * 3),
    "labelme polygon": lambda x: labelme(x, shape("tray", CORNERS)),
    "labelme mask": lambda x: labelme(
        x, shape("tray", [[20, 10], [69, 39]], "mask", mask=png_text(MASK[10:40, 20:70]))
    ),
    "cvat polygon": lambda x: cvat(x, '<polygon label="tray" points="20,10;70,10;70,40;20,40"/>'),
    "cvat mask": lambda x: cvat(x, '<mask label="tray" rle="50, 1500" left="20" top="9" width="50" height="31"/>'),
    "ones": lambda x: masks(x, PIL.Image.fromarray(MASK)),
    "soft edge": lambda x: masks(x, PIL.Image.fromarray(cv2.GaussianBlur(MASK * 255, (0, 0), 0.8))),
    "colour": lambda x: masks(x, PIL.Image.fromarray(MASK[..., None] * np.array([200, 0, 30], np.uint8))),
    "alpha": lambda x: masks(x, PIL.Image.fromarray(np.dstack([0 * MASK] * 3 + [MASK * 255]))),
    "16 bits": lambda x: masks(x, PIL.Image.fromarray(MASK.astype(np.uint16) * 1000)),
    "palette with a void border": lambda x: masks(x, palette()),
    "pts": lambda x: pts(x, np.add(CORNERS, 0.5)),
}


@pytest.mark.parametrize("form", WRITERS)
def test_every_format_gives_the_same_outline_in_the_same_pixels(folder, form):
    WRITERS[form](folder)
    found = read_samples([folder])
    assert [sample.image.stem for sample in found.samples] == list(NAMES)
    (curve,) = found.samples[0].shape.curves
    assert curve.closed
    np.testing.assert_allclose(shapely.Polygon(curve.points).bounds, (19.5, 9.5, 69.5, 39.5), atol=0.15)
    assert found.skipped == 0


def test_a_traced_outline_fills_back_to_its_mask():
    mask = cv2.ellipse(np.zeros((60, 80), np.uint8), (40, 30), (30, 14), 25, 0, 360, 1, -1) > 0
    mask[2, 2] = True
    (ring,) = outlines(mask)
    assert (filled([ring], mask.shape) != mask).sum() < 0.02 * mask.sum()


def test_what_is_unusable_is_named_and_counted(folder, capsys):
    good = [np.ravel(CORNERS).tolist()]
    halves = [[20, 10, 40, 10, 40, 40], [50, 10, 70, 10, 70, 40]]
    coco(folder, good, good, good, [np.ravel(BOW).tolist()], [[1, 1, 9, 9, 20, 20]], good, good, halves)
    (folder / "images" / "ç.jpg").unlink()
    found = read_samples([folder / "labels.json"])
    lines = capsys.readouterr().err
    for cause in ("a.jpg, object 2 (id 3): 'tray' crosses itself", "has no area", "ç.jpg is missing", "in 2 pieces"):
        assert cause in lines
    assert (len(found.samples), found.skipped) == (3, 4)


@pytest.mark.parametrize(
    ("write", "message"),
    [
        (lambda x: masks(x, PIL.Image.fromarray(MASK[:50])), r"0 usable.*3 skipped.*a.png.*80x50, but .* is 80x60"),
        (lambda x: coco(x, *[{"size": [60, 80], "counts": PACKED[:-3]}] * 3), "runs do not add up"),
        (lambda x: coco(x, *[[]] * 3, bbox=[1, 1, 20, 20]), "recap annotate"),
        (lambda x: coco(x, [np.ravel(CORNERS).tolist()]), "1 usable shapes, and at least 3"),
        (lambda x: labelme(x, shape("tray", np.add(CORNERS, 500).tolist())), "outside its 80x60 image"),
        (lambda x: labelme(x, {"label": "tray"}), "lacks 'points'"),
        (lambda x: (x / "labels.json").write_text('{"images": ['), "labels.json is not valid JSON"),
        (lambda x: (WRITERS["pts"](x), WRITERS["cvat polygon"](x)), "mix CVAT .* and pts"),
        (lambda x: pts(x, [("1,5", "2,5")] * 4), "1,5"),
        (lambda x: masks(x, PIL.Image.fromarray(255 - 255 * MASK)), "background must be black"),
        (lambda x: None, "holds no labels"),
    ],
)
def test_too_few_shapes_is_an_error_that_names_the_cause(folder, write, message):
    write(folder)
    with pytest.raises(RecapError, match=message):
        read_samples([folder])


def test_labels_are_channels_and_named_points_are_anchors(folder):
    rim, tip = shape("rim", [[25, 20], [60, 22]], "linestrip"), shape("tip", [[30, 30]], "point")
    labelme(folder, shape("tray", CORNERS), rim, tip, shape("studs", [[22, 12], [66, 12]], "points"))
    found = read_samples([folder])
    assert (found.channels, found.anchors) == (["rim", "studs", "tray"], ["tip"])
    first = found.samples[0].shape
    assert [(x.channel, x.closed, len(x.points)) for x in first.curves] == [
        (2, True, 4),
        (0, False, 2),
        *[(1, False, 1)] * 2,
    ]
    np.testing.assert_allclose(first.anchors, [[29.5, 29.5]])
    with pytest.raises(RecapError, match="no label 'try'; choose from rim, tray"):
        read_samples([folder], labels=["try"])


def test_polygons_of_one_label_are_so_many_objects_with_their_nearest_points(folder):
    left, right = [[2, 2], [30, 2], [30, 30]], [[50, 2], [78, 2], [78, 30]]
    labelme(folder, shape("tip", [[77, 29]], "point"), shape("tray", left), shape("tray", right))
    first, second, *others = read_samples([folder]).samples
    assert len(others) == 4
    assert np.isnan(first.shape.anchors).all()
    np.testing.assert_allclose(second.shape.anchors, [[76.5, 28.5]])


def test_coco_keypoints_are_anchors(folder):
    coco(folder, *[[np.ravel(CORNERS).tolist()]] * 3, keypoints=[30, 20, 2, 0, 0, 0])
    found = read_samples([folder])
    assert found.anchors == ["front"]
    np.testing.assert_allclose(found.samples[0].shape.anchors, [[29.5, 19.5]])


def test_points_in_no_order_stay_lone_landmarks(folder):
    pts(folder, np.random.default_rng(0).uniform(5, 55, (14, 2)))
    assert [len(curve.points) for curve in read_samples([folder]).samples[0].shape.curves] == [1] * 14


def test_a_photo_on_its_side_has_its_upright_size(folder):
    exif = PIL.Image.Exif()
    exif[274] = 6
    PIL.Image.new("RGB", (60, 80)).save(folder / "images" / "a.jpg", exif=exif)
    labelme(folder, shape("tray", CORNERS))
    assert read_samples([folder]).skipped == 0
