"""Start object_node and people_node on a camera; on request also replay_node and RViz."""

from __future__ import annotations

from pathlib import Path

from ament_index_python.packages import get_package_share_directory, get_packages_with_prefixes
from launch import LaunchContext, LaunchDescription
from launch.actions import DeclareLaunchArgument, OpaqueFunction, Shutdown
from launch.conditions import evaluate_condition_expression
from launch.substitutions import LaunchConfiguration
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

PACKAGE = "recap_ros"
CONFIG = Path(get_package_share_directory(PACKAGE)) / "config"

ARGUMENTS = {
    "image": ("/camera/image_raw", "The colour image topic."),
    "camera_info": ("", "The CameraInfo topic; empty for the image's sibling."),
    "depth": ("", "A depth topic that is registered to the image, for true distances; empty for none."),
    "transport": ("", "raw or compressed; empty leaves it to recap_params."),
    "objects": ("", "Models separated by commas, all, or none for no object_node; empty leaves it to recap_params."),
    "people": ("true", "Whether to look for people."),
    "outlines": ("", "Outline models of your own, separated by commas; empty leaves it to recap_params."),
    "fixed_frame": ("", "For a moving camera, a frame that stands still; empty leaves it to recap_params."),
    "device": ("", "cpu, cuda or cuda:N; empty leaves it to recap_params."),
    "fov_deg": ("", "The horizontal field of view of an uncalibrated camera; empty leaves it to recap_params."),
    "source": ("", "Play this on the image topic: demo, a webcam's number, or an image, folder, video or bag."),
    "rviz": ("false", "Whether to start RViz."),
    "rviz_frame": ("", "RViz's fixed frame; empty for fixed_frame, else an upright one at the camera."),
    "use_sim_time": ("false", "Whether to take the time from /clock."),
    "recap_namespace": ("recap", "The namespace of the nodes and their outputs."),
    "recap_params": (str(CONFIG / "perception.yaml"), "The parameter file."),
}
TYPES = {"fov_deg": float, "people": bool}
SHARED = ("transport", "device", "fov_deg", "fixed_frame")
RVIZ_TOPICS = ["objects/markers", "objects/overlay", "objects/points", "people/markers", "people/overlay"]


def nodes(context: LaunchContext) -> list[Node]:
    """The nodes that the arguments call for."""
    given = {name: LaunchConfiguration(name).perform(context) for name in ARGUMENTS}
    parameter_file = Path(given["recap_params"]).expanduser()
    if not parameter_file.is_file():
        raise FileNotFoundError(f"recap_params: there is no file {parameter_file}")
    inputs = [(name, "/" + given[name].lstrip("/")) for name in ("image", "camera_info", "depth") if given[name]]

    def enabled(name: str) -> bool:
        return evaluate_condition_expression(context, [LaunchConfiguration(name)])

    common = {"namespace": given["recap_namespace"], "output": "screen"}
    clock = {"use_sim_time": enabled("use_sim_time")}
    rviz_frame = given["rviz_frame"] or given["fixed_frame"]
    view = {}
    if enabled("rviz") and not rviz_frame:
        rviz_frame = view["view_frame"] = f"{given['recap_namespace']}/view".lstrip("/")

    def node(executable: str, *names: str, **options: object) -> Node:
        """One of our nodes. Those of the named arguments that were given replace the file's values."""
        values = {
            name: ParameterValue(LaunchConfiguration(name), value_type=TYPES.get(name, str))
            for name in names
            if given[name]
        }
        options |= {"parameters": [parameter_file, values | clock | view], "remappings": inputs}
        return Node(package=PACKAGE, executable=executable, name=executable, **common, **options)

    started = []
    if given["objects"].lower() != "none":
        started.append(node("object_node", "objects", *SHARED))
    if enabled("people"):
        started.append(node("people_node", "outlines", *SHARED))
    elif given["outlines"].lower() not in ("", "none"):
        started.append(node("people_node", "outlines", "people", *SHARED))
    if given["source"]:
        started.append(node("replay_node", "source", "fov_deg", on_exit=Shutdown()))
    if enabled("rviz"):
        # Launch would fail only after starting the other nodes, and leave them running.
        if "rviz2" not in get_packages_with_prefixes():
            raise RuntimeError("rviz:=true needs RViz: sudo apt install ros-$ROS_DISTRO-rviz2")
        arguments = ["-d", str(CONFIG / "perception.rviz"), "-f", rviz_frame]
        topics = [(f"/recap/{topic}", topic) for topic in RVIZ_TOPICS]
        started.append(
            Node(
                package="rviz2",
                executable="rviz2",
                arguments=arguments,
                parameters=[clock],
                remappings=topics,
                **common,
            )
        )
    if not started:
        raise RuntimeError("there is nothing to start with objects:=none and people:=false")
    return started


def generate_launch_description() -> LaunchDescription:
    """The arguments, then the nodes."""
    arguments = [
        DeclareLaunchArgument(name, default_value=default, description=description)
        for name, (default, description) in ARGUMENTS.items()
    ]
    return LaunchDescription([*arguments, OpaqueFunction(function=nodes)])
