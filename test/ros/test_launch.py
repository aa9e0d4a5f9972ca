import re
import shutil
import subprocess
from pathlib import Path

import pytest
import yaml
from harness import PATIENCE, Rig
from sensor_msgs.msg import JointState

from recap_ros.ros.processes import running

ROOT = Path(__file__).parents[2]


def test_rviz_shows_only_topics_that_the_nodes_publish(ros, tmp_path):
    displays = yaml.safe_load((ROOT / "config/perception.rviz").read_text())["Visualization Manager"]["Displays"]
    shown = {display["Topic"]["Value"]: display["Class"].split("/")[1] for display in displays if "Topic" in display}
    assert len(shown) == 5
    with Rig(tmp_path) as rig:
        for name in ("object_node", "people_node"):
            rig.start(name, autostart=False)
        for topic, kind in shown.items():
            name = topic.replace("/recap", rig.namespace)
            (publisher,) = rig.wait(lambda name=name: rig.node.get_publishers_info_by_topic(name))
            assert publisher.topic_type.endswith(f"/msg/{kind}")


def test_the_manual_lists_every_launch_argument():
    arguments = re.findall(r'^    "(\w+)": \(', (ROOT / "launch/perception.launch.py").read_text(), re.MULTILINE)
    assert "recap_params" in arguments
    assert [name for name in arguments if f"| `{name}` |" not in (ROOT / "docs/nodes.md").read_text()] == []


@pytest.mark.skipif(not shutil.which("ros2"), reason="ros2 launch comes with a ROS 2 distribution only")
def test_ros2_launch_plays_the_clip(ros, tmp_path):
    with Rig(tmp_path) as rig:
        rig.subscribe("objects/joint_states", JointState)
        arguments = ["source:=demo", "people:=false", f"recap_namespace:={rig.namespace}"]
        command = ["ros2", "launch", "recap_ros", "perception.launch.py", *arguments]
        with running(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as process:
            rig.wait(lambda: any(state.name == ["laptop_1/hinge"] for state in rig.received["objects/joint_states"]))
        assert process.communicate(timeout=PATIENCE)[0].count(b"process has finished cleanly") == 2
