from dataclasses import replace

import numpy as np

from hand_built import person
from recap_ros.people.selection import Selector

FAR = person("far", 3.0)


def passer(left):
    return replace(person("passer", 1.5), box=np.array([left, 0, left + 200.0, 479]))


def play(*scenes):
    """The selected ids, with a scene every 0.4 s."""
    selector = Selector()
    return [getattr(selector.update(people, 0.4 * step), "id", None) for step, people in enumerate(scenes)]


def test_the_nearest_is_selected_and_stays_so():
    assert play([FAR, passer(0)]) == ["passer"]
    assert play([], [FAR], [passer(0), FAR], [passer(380), FAR]) == [None, "far", "far", "far"]


def test_a_passer_by_who_hides_the_selected_person_is_not_selected():
    scenes = [FAR], [FAR, passer(150)], *[[passer(380)]] * 5, [passer(600)]
    assert play(*scenes, [passer(620), FAR])[2:] == [None] * 6 + ["far"]


def test_a_passer_by_at_the_same_distance_is_known_after_being_hidden_themselves():
    other = replace(person("passer", 3.0), box=FAR.box)
    assert play([FAR], [FAR, other], [FAR], [other], [other, FAR]) == ["far", "far", "far", None, "far"]


def test_a_new_id_in_the_hidden_persons_place_is_selected():
    assert play([FAR], [passer(380)], [passer(500), person("again", 3.1)]) == ["far", None, "again"]


def test_the_selection_moves_on_when_its_person_has_gone():
    assert play([FAR], [FAR, passer(0)], [passer(0)])[-1] == "passer"
    assert play([FAR], [passer(380)], *[[passer(0)]] * 3)[1:] == [None, None, None, "passer"]
    assert play([FAR], *[[passer(380)]] * 13)[-2:] == [None, "passer"]


def test_a_target_overrules_and_has_no_stand_in():
    selector = Selector()
    assert selector.update([FAR, passer(0)], 0.0, "far") is FAR
    assert selector.update([passer(0)], 0.1, "far") is None
