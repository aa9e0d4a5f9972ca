"""The nodes as child processes, for a machine without `ros2 launch`."""

from __future__ import annotations

import json
import signal
import subprocess
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

_STOP_SECONDS = 20


def node_command(name: str, namespace: str, image: str, parameters: Mapping[str, object]) -> list[str]:
    """The command that runs a node on this Python, with `image` remapped."""
    command = [sys.executable, "-c", f"from recap_ros.ros.main import {name}; {name}()"]
    command += ["--ros-args", "-r", f"__ns:={namespace}", "-r", f"image:={image}"]
    for key, value in parameters.items():
        command += ["-p", f"{key}:={json.dumps(value, ensure_ascii=False)}"]
    return command


@contextmanager
def running(command: list[str], **options: Any) -> Iterator[subprocess.Popen[bytes]]:
    """Run a process for the length of the block, then end it as Ctrl-C does. `options` are those of Popen."""
    process = subprocess.Popen(command, **options)
    try:
        yield process
    finally:
        process.send_signal(signal.SIGINT)
        try:
            process.wait(_STOP_SECONDS)
        finally:
            process.kill()
