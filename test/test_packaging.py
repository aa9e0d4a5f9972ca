"""The package as pip and colcon install it."""

import os
import re
import shutil
import subprocess
import sys
import zipfile
from importlib.metadata import packages_distributions
from pathlib import Path

import grimp
import pytest

ROOT = Path(__file__).parents[1]
SOURCES = ("recap_ros", "offline", "launch", "config", "resource", "package.xml", "setup.py", "setup.cfg", "LICENSE")


@pytest.fixture
def checkout(tmp_path):
    copy = tmp_path / "src"
    copy.mkdir()
    for name in SOURCES:
        if (ROOT / name).is_dir():
            shutil.copytree(ROOT / name, copy / name, ignore=shutil.ignore_patterns("__pycache__"))
        else:
            shutil.copy(ROOT / name, copy)
    return copy


def test_every_imported_library_is_declared():
    packages = {"recap_ros", "recap_offline"}
    graph = grimp.build_graph(*packages, include_external_packages=True, cache_dir=None)
    # MediaPipe is a peer that runs in an environment of its own.
    imported = (
        {module.partition(".")[0] for module in graph.modules} - packages - {"mediapipe", *sys.stdlib_module_names}
    )
    declared = re.findall(r'"([\w-]+)(?:>=[\d.]+)?"', (ROOT / "setup.py").read_text())
    declared += re.findall(r"<exec_depend>(\w+)<", (ROOT / "package.xml").read_text())
    providers = packages_distributions()
    names = {module: {module, *(name.lower() for name in providers.get(module, []))} for module in imported}
    assert [module for module in imported if names[module].isdisjoint(declared)] == []


def test_the_wheel_holds_every_file_of_both_packages(checkout, tmp_path):
    expected = {
        str(path.relative_to(package.parent))
        for package in (checkout / "recap_ros", checkout / "offline/recap_offline")
        for path in package.rglob("*.*")
    }
    script = f"from setuptools.build_meta import build_wheel; build_wheel({str(tmp_path)!r})"
    subprocess.run([sys.executable, "-c", script], cwd=checkout, capture_output=True, check=True)
    (wheel,) = tmp_path.glob("*.whl")
    assert {"recap_ros/models/laptop.safetensors", "recap_ros/demo/clip.mp4"} <= expected
    assert expected - set(zipfile.ZipFile(wheel).namelist()) == set()


@pytest.mark.parametrize("options", [[], ["--symlink-install"]], ids=["copies", "links"])
def test_colcon_installs_scripts_that_run_on_the_checkouts_venv(checkout, tmp_path, options):
    (checkout / ".venv").symlink_to(sys.prefix)
    environment = {name: value for name, value in os.environ.items() if name != "VIRTUAL_ENV"}
    command = [sys.executable, "-m", "colcon", "build", *options]
    subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, check=True)
    prefix = tmp_path / "install/recap_ros"
    assert (prefix / "share/recap_ros/launch/perception.launch.py").exists()
    for name in ("object_node", "people_node", "replay_node"):
        assert (prefix / "lib/recap_ros" / name).read_text().startswith(f"#!{checkout}/.venv/bin/python\n")
    script = ". install/setup.sh && install/recap_ros/lib/recap_ros/recap --help"
    assert b"VERB" in subprocess.run(["bash", "-c", script], cwd=tmp_path, capture_output=True, check=True).stdout
