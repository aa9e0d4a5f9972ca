"""`recap doctor` on a sound install, on broken ones, and on cameras."""

import os
import shutil
import socket
import subprocess
import sys

import pytest
from harness import FRAME, PATIENCE, STILL

from recap_offline.cli.main import main
from recap_ros.geometry.camera import Camera
from recap_ros.inference.model_file import SHIPPED
from recap_ros.ros.messages import image_message, info_message
from recap_ros.ros.processes import running

DOCTOR = [sys.executable, "-c", "from recap_offline.cli.main import main; main()", "doctor"]


def faults(text):
    return [line for line in text.splitlines() if line.startswith("FAULT")]


def test_after_set_up_the_models_run_without_the_network(capfd, monkeypatch):
    attempts = []
    for owner, name in ((socket.socket, "connect"), (socket, "getaddrinfo")):
        monkeypatch.setattr(owner, name, lambda *arguments, **_: attempts.append(arguments))
    main(["doctor", "--only", "models"])
    assert "the embedded clip gives laptop_1" in capfd.readouterr().out
    assert attempts == []


def test_a_damaged_model_and_a_wrong_folder_are_named(capfd, monkeypatch, tmp_path):
    data = bytearray((SHIPPED / "laptop.safetensors").read_bytes())
    data[-1] ^= 1
    (tmp_path / "flipped.safetensors").write_bytes(data)
    (tmp_path / "cut.safetensors").write_bytes(data[:1000])
    shutil.copy(SHIPPED / "arm.safetensors", tmp_path)
    monkeypatch.setenv("RECAP_MODEL_PATH", f"{tmp_path}:{tmp_path}/absent")
    with pytest.raises(SystemExit, match="1"):
        main(["doctor", "--only", "models"])
    output = capfd.readouterr().out
    cut, flipped, folder = faults(output)
    assert "cut.safetensors is damaged" in cut
    assert "flipped.safetensors is damaged" in flipped
    assert "correct RECAP_MODEL_PATH" in folder
    assert f"{tmp_path}/arm.safetensors is used in place of" in output


def test_it_runs_when_a_library_is_broken(tmp_path):
    (tmp_path / "cv2.py").write_text("raise ImportError('built for another NumPy')")
    (tmp_path / "torch.py").write_text("")
    path = os.pathsep.join([str(tmp_path), os.environ.get("PYTHONPATH", "")])
    result = subprocess.run([*DOCTOR, "--only", "install"], env=os.environ | {"PYTHONPATH": path}, capture_output=True)
    (fault,) = faults(result.stdout.decode())
    assert "opencv-python-headless cannot be imported (built for another NumPy); run `make setup`" in fault
    assert (result.returncode, result.stderr) == (1, b"")


@pytest.mark.parametrize(
    ("topic", "camera", "expected"),
    [
        ("image_raw", STILL.camera.resized(64, 48), "image_raw: 64x48 rgb8"),
        ("image_raw", Camera.from_fov(320, 240, 1.0), "its calibration is for 320x240"),
        ("other", STILL.camera, "cam/other; image topics: "),
    ],
)
def test_a_camera_is_checked(rig, topic, camera, expected):
    rig.camera()
    sound = "rgb8" in expected
    options = ["--only", "ros", "--image", f"{rig.namespace}/cam/{topic}", "--timeout", str(PATIENCE if sound else 8)]
    with running([*DOCTOR, *options], stdout=subprocess.PIPE, text=True) as process:
        while process.poll() is None:
            header = rig.header(FRAME)
            rig.infos.publish(info_message(header, camera))
            rig.images.publish(image_message(header, STILL.image[::10, ::10]))
            rig.executor.spin_once(0.03)
    output = process.communicate()[0]
    assert expected in output
    assert process.returncode == (0 if sound else 1), output
    assert not sound or "set use_sim_time" in output
