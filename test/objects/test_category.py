import json
from dataclasses import asdict

import pytest

from recap_ros.errors import RecapError
from recap_ros.inference.model_file import read_model
from recap_ros.objects.category import Category

LAPTOP = json.loads(json.dumps(asdict(Category.shipped("laptop"))))


def test_the_shipped_model_carries_its_category_file():
    assert Category.from_dict(read_model("laptop", "object").metadata["category"]) == Category.shipped("laptop")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"name": "My laptop"}, "must match"),
        ({"parts": ["base"]}, "one joint"),
        ({"width": 0}, "width"),
        ({"x": 1}, "x"),
    ],
)
def test_a_faulty_category_names_its_fault(change, message):
    with pytest.raises(RecapError, match=message):
        Category.from_dict(LAPTOP | change)
