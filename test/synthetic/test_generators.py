import numpy as np
import pytest

from recap_offline.synthetic.catalogue import GENERATORS
from recap_offline.synthetic.specimen import bounding_box
from recap_offline.training.finder_renders import close_up_sample, scene_sample
from recap_ros.geometry.kinematics import CENTRE, ORIGIN, SIZE


@pytest.mark.parametrize("name", GENERATORS)
def test_moving_parts_fill_their_boxes_and_keep_to_their_limits(name, photos):
    generator = GENERATORS[name]
    for seed in range(25):
        specimen = generator.specimen(np.random.default_rng(seed), photos)
        layout, states = specimen.articulation.layout, specimen.articulation.states
        for joint, state, part, box in zip(
            generator.category.joints, states, specimen.parts[1:], layout[1:], strict=True
        ):
            assert joint.limits[0] <= state <= joint.limits[1]
            size, centre = bounding_box(part)
            # Latches and dials stand out, and a shut drawer has only its front.
            np.testing.assert_allclose(size[1], box[SIZE, 1], atol=0.005)
            np.testing.assert_allclose(centre[1], box[CENTRE, 1], atol=0.005)


def test_doors_are_hinged_on_either_side_and_open_outwards(photos):
    sides = set()
    for seed in range(30):
        specimen = GENERATORS["cabinet"].specimen(np.random.default_rng(seed), photos)
        door = specimen.articulation
        sides.add(specimen.mirrored)
        assert (door.layout[1, ORIGIN, 1] > 0) == specimen.mirrored == (door.axes[0, 2] > 0)
        middle = door.points(np.array([1]), np.array([[0.5, 0, 0]]))[0]
        assert middle[0] > door.layout[0, SIZE, 0] / 2 - 1e-6
    assert sides == {False, True}


@pytest.mark.parametrize("sampler", [scene_sample, close_up_sample])
def test_each_finder_sees_views_with_and_without_its_object(photos, sampler):
    samples = [sampler(list(GENERATORS.values()), photos, np.random.default_rng(seed)) for seed in range(80)]
    shown = np.array([(sample["finder_label"] == 1).any((1, 2)) for sample in samples])
    assert shown.any(0).all()
    assert not shown.all(0).any()
