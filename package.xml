<?xml version="1.0"?>
<?xml-model href="http://download.ros.org/schema/package_format3.xsd" schematypens="http://www.w3.org/2001/XMLSchema"?>
<package format="3">
  <name>recap_ros</name>
  <version>0.1.0</version>
  <description>Part poses and joint states of articulated objects, and people's outlines, from an ordinary camera.</description>
  <maintainer email="maintainers@example.com">recap_ros maintainers</maintainer>
  <license file="LICENSE">Apache-2.0</license>

  <exec_depend>ament_index_python</exec_depend>
  <exec_depend>builtin_interfaces</exec_depend>
  <exec_depend>diagnostic_msgs</exec_depend>
  <exec_depend>geometry_msgs</exec_depend>
  <exec_depend>hri_msgs</exec_depend>
  <exec_depend>launch</exec_depend>
  <exec_depend>launch_ros</exec_depend>
  <exec_depend>rcl_interfaces</exec_depend>
  <exec_depend>rclpy</exec_depend>
  <exec_depend>ros2launch</exec_depend>
  <exec_depend>sensor_msgs</exec_depend>
  <exec_depend>std_msgs</exec_depend>
  <exec_depend>tf2_msgs</exec_depend>
  <exec_depend>tf2_ros_py</exec_depend>
  <exec_depend>vision_msgs</exec_depend>
  <exec_depend>visualization_msgs</exec_depend>

  <!-- The other libraries in setup.py have no rosdep key, or one for too old a release.
       `make setup` installs them into a virtual environment that also sees the distribution. -->
  <exec_depend>python3-numpy</exec_depend>
  <exec_depend>python3-venv</exec_depend>
  <exec_depend>python3-yaml</exec_depend>

  <test_depend>cv_bridge</test_depend>
  <test_depend>lifecycle_msgs</test_depend>
  <test_depend>python3-pytest</test_depend>
  <test_depend>sensor_msgs_py</test_depend>

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
