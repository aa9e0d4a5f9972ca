import os

import pytest

from recap_ros.ros.dds import isolate

# Read when a message type is imported: a value of the wrong type then raises, and is not sent as garbage.
os.environ["ROS_PYTHON_CHECK_FIELDS"] = "1"


@pytest.fixture(scope="module")
def ros():
    import rclpy

    isolate()
    rclpy.init(args=[])
    yield
    rclpy.shutdown()


@pytest.fixture
def rig(ros, tmp_path):
    from harness import Rig

    with Rig(tmp_path) as rig:
        yield rig
