#!/usr/bin/env bash
# Makes or completes .venv: on top of the sourced ROS 2 distribution, else with ROS 2 from wheels.
set -euo pipefail
cd "$(dirname "$0")/.."

TORCH_CPU_INDEX=https://download.pytorch.org/whl/cpu
distro=${ROS_DISTRO:-}
# A distribution comes with its own Python. The wheels get the project's, where it is installed.
python=python$(<.python-version)
[[ ! $distro ]] && command -v "$python" >/dev/null || python=python3
python=${PYTHON:-$python}

say() { echo "setup: $*"; }
fail() {
  say "$*" >&2
  exit 1
}
has_module() { "$python" -c "import importlib.util, sys; sys.exit(not importlib.util.find_spec('$1'))"; }

check_system() {
  local missing=()
  command -v "$python" >/dev/null || fail "$python is missing; install it with: sudo apt install python3"
  "$python" -c 'import sys; sys.exit(not (3, 10) <= sys.version_info < (3, 15))' ||
    fail "$("$python" -V) will not do; ONNX Runtime and ROS 2 need 3.10 to 3.14, as in: make setup PYTHON=python3.14"
  has_module ensurepip || missing+=(python3-venv)
  if [[ $distro ]]; then
    for package in rclpy diagnostic_msgs sensor_msgs tf2_msgs visualization_msgs; do
      has_module $package || missing+=("ros-$distro-${package//_/-}")
    done
  else
    [[ $(uname -sm) == "Linux x86_64" ]] ||
      fail "the ROS 2 wheels are for Linux x86_64; install a ROS 2 distribution and source its setup.bash"
    command -v cmake >/dev/null || missing+=(cmake)
    command -v c++ >/dev/null || missing+=(g++)
    [[ -f $("$python" -c 'import sysconfig; print(sysconfig.get_path("include"))')/Python.h ]] || missing+=(python3-dev)
  fi
  ((${#missing[@]} == 0)) || fail "system packages are missing; install them with: sudo apt install ${missing[*]}"
}

make_venv() {
  [[ -x .venv/bin/python ]] || "$python" -m venv ${distro:+--system-site-packages} .venv
  python=.venv/bin/python
  # Two builds of ROS in one process crash.
  local made_for=${distro:-the ROS 2 wheels}
  [[ -f .venv/ros ]] || echo "$made_for" >.venv/ros
  [[ $(<.venv/ros) == "$made_for" ]] ||
    fail ".venv was made for $(<.venv/ros), but this shell calls for $made_for; use the other shell, or delete .venv"
}

numpy_major() {
  if [[ $distro ]]; then
    "$python" -c 'import numpy; print(numpy.__version__[0])'
  else
    "$python" -c 'import sys; print(1 if sys.version_info < (3, 11) else 2)'
  fi
}

install() { "$python" -m pip install --quiet --no-compile --disable-pip-version-check "${pins[@]}" "$@"; }

install_torch() {
  local version
  version=$("$python" -c 'import sys; print("2.14.1" if sys.version_info < (3, 11) else "2.16.0")')
  if has_module torch; then
    "$python" -c 'import sys, torch; sys.exit(tuple(map(int, torch.__version__.split(".")[:2])) < (2, 5))' ||
      fail "the torch that is installed is older than 2.5, or broken; install a later one (JetPack 6.1 has it)"
    say "keeping the torch that is installed"
  elif nvidia-smi --list-gpus >/dev/null 2>&1; then
    say "installing torch $version for CUDA (several GB)"
    install "torch==$version"
  else
    say "installing torch $version for the CPU"
    install "torch==$version+cpu" --extra-index-url $TORCH_CPU_INDEX --retries 1 2>/dev/null || {
      say "its index cannot be reached: installing PyPI's build, which runs on a CPU too (several GB)"
      install "torch==$version"
    }
  fi
}

check_system
make_venv
pins=(--constraint requirements/pins.txt --constraint "requirements/numpy$(numpy_major).txt")
install setuptools
install_torch
say "installing the libraries"
extras='[train,test,lint]'
[[ ${EXTRAS:-} != none ]] || extras=
install --no-build-isolation --use-pep517 --editable ".$extras" \
  colcon-bash colcon-output colcon-ros colcon-test-result colcon-zsh
if [[ ! $distro ]]; then
  say "no ROS 2 distribution is sourced: installing Jazzy's wheels"
  install --requirement requirements/ros-wheels.txt
  for package in tf2_msgs vision_msgs hri_msgs; do
    has_module $package || scripts/generate_messages.sh .venv $package
  done
fi
