import json
from dataclasses import replace

import numpy as np
import pytest

from hand_built import CAMERA_FROM_BASE, drawer, ear, laptop, scene
from recap_ros.io.records import joint_text, scene_record, scene_text
from recap_ros.objects.result import Grip


def test_the_record_has_the_documented_form():
    record = json.loads(json.dumps(scene_record(scene(), "desk.jpg", 3)))
    (laptop,), (person,) = record.pop("objects"), record.pop("people")
    assert record == {"source": "desk.jpg", "frame": 3, "stamp": 1.5, "camera": "calibrated", "outlines": []}
    (base, _), (hinge,) = laptop.pop("parts"), laptop.pop("joints")
    assert laptop == {
        "id": "laptop_1",
        "category": "laptop",
        "score": 0.9,
        "bbox": [120, 230, 190, 130],
        "scale": "prior",
        "sigma": 0,
    }
    assert (base["name"], base["position"], base["size"]) == ("base", [-0.2, 0.2, 1.0], [0.22, 0.32, 0.02])
    assert base["orientation"] == pytest.approx([0.5, 0.5, -0.5, 0.5])
    assert (hinge["name"], hinge["type"], hinge["position"]) == ("hinge", "revolute", 2.0)
    assert (hinge["axis"], hinge["origin"]) == ([-1, 0, 0], [-0.2, 0.19, 1.11])
    assert (person["id"], person["score"], person["bbox"]) == ("kqzra", 0.94, [400, 40, 160, 400])
    assert person["keypoints"] == {"left_shoulder": [490, 130, 0.75], "left_elbow": [490, 200, 0.75]}
    assert {name: (len(points), points[0]) for name, points in person["outlines"].items()} == {
        "left_arm": (29, [520, 200])
    }


def test_metres_come_with_their_source_and_sigma():
    item = replace(laptop(), grip=Grip("lid", CAMERA_FROM_BASE, True), covariance=np.diag([9e-4, 0, 16e-4, 1, 1, 1]))
    record = scene_record(replace(scene(), objects=(item,)), "", 0)
    (found,), (person,) = record["objects"], record["people"]
    assert (found["sigma"], found["grip"]["position"], found["grip"]["handle"]) == (0.05, [-0.2, 0.2, 1], True)
    assert (person["scale"], person["points"]["left_elbow"]) == ("prior", [0.682, -0.158, 2, 0])
    assert person["outline_points"]["left_arm"][0] == [0.802, -0.158, 2]


def test_a_users_outline_is_given_by_curve_and_in_metres_only_with_a_scale():
    sized, unsized = scene_record(replace(scene(), outlines=(ear(), ear("none"))), "", 0)["outlines"]
    assert sized.pop("points")["lobe"][0] == [-0.2795, -0.0995, 0.5]
    assert sized == unsized | {"scale": "configured"}
    assert sized["curves"] == {"rim": [[40, 60], [90, 60], [90, 120]], "lobe": [[40, 140], [90, 140]]}


def test_text_is_in_degrees_and_centimetres():
    assert scene_text(scene()) == "laptop_1 (hinge 115°), person kqzra (left_arm)"
    assert joint_text(drawer().joints[0]) == "slide 12.5 cm"
