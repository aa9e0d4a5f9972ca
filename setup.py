"""The ament_python package, which also builds as an ordinary wheel."""

import os
import sys
from glob import glob
from pathlib import Path
from xml.etree import ElementTree

from setuptools import find_packages, setup

NAME = "recap_ros"
ROOT = Path(__file__).resolve().parent
ROS_EXECUTABLES = ("object_node", "people_node", "replay_node", "recap_demo")
MANIFEST = ElementTree.parse(ROOT / "package.xml")

# colcon runs on the system's Python, and setuptools writes that into the scripts, which then miss the libraries of the
# virtual environment. No option changes it for --symlink-install, but both kinds of install read sys.executable.
venv_python = Path(os.environ.get("VIRTUAL_ENV") or ROOT / ".venv") / "bin" / "python"
if venv_python.exists():
    sys.executable = str(venv_python)

setup(
    name=NAME,
    version=MANIFEST.findtext("version"),
    description=MANIFEST.findtext("description"),
    maintainer=MANIFEST.findtext("maintainer"),
    license=MANIFEST.findtext("license"),
    python_requires=">=3.10",
    packages=find_packages(include=[NAME, f"{NAME}.*"]) + find_packages("offline", include=["recap_offline*"]),
    package_dir={"recap_offline": "offline/recap_offline"},
    package_data={"": ["*.yaml", "*.xml"], NAME: ["models/*", "demo/*.*", "*/*/*.yaml"]},
    data_files=[
        ("share/ament_index/resource_index/packages", [f"resource/{NAME}"]),
        (f"share/{NAME}", ["package.xml"]),
        (f"share/{NAME}/launch", glob("launch/*.launch.py")),
        (f"share/{NAME}/config", glob("config/*")),
    ],
    zip_safe=False,
    install_requires=[
        "av>=14.1",
        "huggingface_hub>=0.23",
        "natsort>=8",
        "numpy>=1.24",
        "onnx>=1.16",
        "onnxruntime>=1.20",
        "opencv-python-headless>=4.8",
        "pillow>=10.1",
        "psutil>=5.9",
        "pyyaml>=5.4",
        "rosbags>=0.11",
        "safetensors>=0.4",
        "scipy>=1.11",
        "shapely>=2.1",
        "threadpoolctl>=3.1",
        "torch>=2.5.0a0",  # JetPack's builds are pre-releases, which pip would otherwise replace.
        "transforms3d>=0.4.2",
    ],
    extras_require={
        "train": [
            "matplotlib>=3.6",
            "numba>=0.59",
            "pycollada",
            "scikit-learn>=1.3",
            "tabulate",
            "tensorboard",
            "tqdm",
            "transformers>=4.56",
            "trimesh>=4.4",
        ],
        "clip": ["anny"],
        "test": ["grimp", "pytest", "pytest-xdist"],
        "lint": ["import-linter", "mypy", "ruff", "types-PyYAML", "types-tabulate"],
    },
    entry_points={
        "console_scripts": [
            "recap = recap_offline.cli.main:main",
            *(f"{name} = {NAME}.ros.main:{name}" for name in ROS_EXECUTABLES),
        ]
    },
)
