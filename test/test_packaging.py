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
from packaging.specifiers import SpecifierSet

ROOT = Path(__file__).parents[1]
SETUP = (ROOT / "setup.py").read_text()
PACKAGES = ("recap_ros", "recap_offline")
PEERS = ("mediapipe", "menpo", "menpofit")
"""They run in environments of their own."""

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


@pytest.fixture(scope="module")
def graph():
    return grimp.build_graph(*PACKAGES, include_external_packages=True, cache_dir=None)


def undeclared(modules, requirements):
    """The libraries among some modules that neither this part of setup.py nor package.xml names."""
    imported = {module.partition(".")[0] for module in modules} - {*PACKAGES, *PEERS, *sys.stdlib_module_names}
    declared = re.findall(r'"([\w-]+)(?:>=[\w.]+)?"', requirements)
    declared += [
        name.removesuffix("_py") for name in re.findall(r"<exec_depend>(\w+)<", (ROOT / "package.xml").read_text())
    ]
    providers = packages_distributions()
    return [name for name in imported if {name, *map(str.lower, providers.get(name, []))}.isdisjoint(declared)]


def test_every_imported_library_is_declared(graph):
    assert undeclared(graph.modules, SETUP) == []


def test_the_robot_needs_no_extra(graph):
    verbs = {f"recap_offline.cli.{name}" for name in ("main", "run", "doctor")}
    ours = verbs | graph.find_descendants("recap_ros")
    needed = {module for name in ours for module in graph.find_upstream_modules(name)}
    assert undeclared(needed, SETUP.partition("extras_require")[0]) == []


def test_every_library_is_pinned_and_a_pre_release_of_torch_is_kept():
    pins = "".join(path.read_text() for path in (ROOT / "requirements").glob("*.txt"))
    libraries = re.findall(r'^ +"([\w-]+)(>=[\w.]+)?",', SETUP, re.MULTILINE)
    assert [name for name, _ in libraries if f"\n{name}==" not in pins] == ["torch"]
    assert "2.5.0a0+872d972e41.nv24.8" in SpecifierSet(dict(libraries)["torch"])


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
