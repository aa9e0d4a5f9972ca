#!/usr/bin/env bash
# generate_messages.sh VENV PACKAGE: builds the types in messages/PACKAGE, which the ROS wheels lack, into VENV.
set -euo pipefail
venv=$(cd "$1" && pwd)
package=$2
python=$venv/bin/python
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

cp -r "$(dirname "$0")/messages/$package" "$work/msg"
cat >"$work/package.xml" <<END
<package format="3">
  <name>$package</name>
  <version>0.0.0</version>
  <description>The types that recap_ros sends, for an environment without a ROS 2 distribution.</description>
  <maintainer email="maintainers@example.com">recap_ros maintainers</maintainer>
  <license>Apache-2.0</license>
  <depend>geometry_msgs</depend>
  <depend>std_msgs</depend>
  <member_of_group>rosidl_interface_packages</member_of_group>
</package>
END
cat >"$work/CMakeLists.txt" <<END
cmake_minimum_required(VERSION 3.20)
project($package)
find_package(ament_cmake REQUIRED)
find_package(rosidl_default_generators REQUIRED)
find_package(geometry_msgs REQUIRED)
find_package(std_msgs REQUIRED)
rosidl_generate_interfaces($package $(cd "$work" && echo msg/*.msg) DEPENDENCIES geometry_msgs std_msgs)
ament_package()
END

# The wheels name the Python and NumPy headers of the machine that built them.
headers=$("$python" -c 'import numpy, sysconfig; print(sysconfig.get_path("include"), numpy.get_include(), sep=";")')
sed -i -E "s|\"/opt/python/[^\"]*\"|\"$headers\"|" "$venv"/share/*/cmake/*rosidl_generator_pyExport.cmake

export AMENT_PREFIX_PATH=$venv PATH=$venv/bin:$PATH
{
  cmake -S "$work" -B "$work/build" -DBUILD_TESTING=OFF -DCMAKE_PREFIX_PATH="$venv" -DCMAKE_INSTALL_PREFIX="$venv" \
    -DPython3_EXECUTABLE="$python" -DAMENT_CMAKE_ENVIRONMENT_GENERATION=OFF &&
    cmake --build "$work/build" --parallel 2 &&
    cmake --install "$work/build"
} >"$work/log" 2>&1 || {
  tail -n 40 "$work/log" >&2
  exit 1
}
