import re
from pathlib import Path

import pytest
import yaml
from rclpy.node import Node
from rclpy.parameter import Parameter

from recap_ros.errors import RecapError
from recap_ros.ros.parameters import Parameters, rules_of
from recap_ros.ros.settings import ObjectSettings, PeopleSettings, ReplaySettings

ROOT = Path(__file__).parents[2]
SETTINGS = {"object_node": ObjectSettings, "people_node": PeopleSettings, "replay_node": ReplaySettings}


@pytest.mark.parametrize("node", SETTINGS)
def test_the_parameter_file_and_the_manual_list_every_parameter(node):
    text = (ROOT / "config/perception.yaml").read_text()
    listed = yaml.safe_load(text)[f"/**/{node}"]["ros__parameters"]
    assert set(listed.pop("sizes", {}).values()) <= {0}
    assert listed == vars(SETTINGS[node]())
    for name, rule in rules_of(SETTINGS[node]).items():
        (comment,) = re.findall(rf"# (.*)\n +{name}:", text.split(f"/**/{node}")[1].split("/**/")[0])
        assert comment.endswith("(live)") == rule.live
        assert f"| `{name}` |" in (ROOT / "docs/nodes.md").read_text()


@pytest.fixture
def declare(ros):
    nodes = []

    def declare(**given):
        nodes.append(Node("settings", parameter_overrides=[Parameter(name, value=given[name]) for name in given]))
        return nodes[-1], Parameters(nodes[-1], ObjectSettings, lambda: True).values

    yield declare
    for node in nodes:
        node.destroy_node()


def test_values_are_taken_as_people_type_them(declare):
    _, settings = declare(fov_deg=70, keep_lost="2.5", objects=["laptop", "drawer"])
    assert settings.keep_lost == 2.5
    assert (settings.fov_deg, type(settings.fov_deg), settings.objects) == (70, float, "laptop,drawer")


@pytest.mark.parametrize(
    ("name", "value", "cause"),
    [
        ("fov_deg", 200, "a number from 0 to 170"),
        ("fov_deg", "70,5", "a number"),
        ("keep_lost", float("nan"), "a number from 0 up"),
        ("threads", True, "a whole number"),
        ("transport", "theora", "one of raw, compressed"),
    ],
)
def test_a_bad_value_names_what_is_allowed(declare, name, value, cause):
    with pytest.raises(RecapError, match=f"parameter {name} must be {cause}"):
        declare(**{name: value})


def test_only_live_parameters_change_while_the_node_runs(declare):
    node, settings = declare()
    changes = [("fov_deg", 60), ("fov_deg", -1), ("threads", 4), ("threads", 1)]
    results = node.set_parameters([Parameter(name, value=value) for name, value in changes])
    assert [result.successful for result in results] == [True, False, False, True]
    assert (settings.fov_deg, settings.threads) == (60, 1)


def test_a_misspelt_parameter_is_pointed_out(declare, capfd):
    declare(fov_degs=70.0)
    assert "no parameter 'fov_degs'; did you mean 'fov_deg'?" in capfd.readouterr().err
