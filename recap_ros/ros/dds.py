"""The middleware's settings, which it reads from the environment when ROS is initialised."""

from __future__ import annotations

import os
import socket
from contextlib import suppress
from functools import cache
from pathlib import Path

from recap_ros.errors import RecapError

_PROFILE_VARIABLES = ("FASTRTPS_DEFAULT_PROFILES_FILE", "FASTDDS_DEFAULT_PROFILES_FILE")
"""Before Fast DDS 3, and since."""

_DOMAINS = range(31, 102)
"""Clear of the low ids that people choose, and of those whose ports Linux hands out."""


def make_room_for_images() -> None:
    """Give Fast DDS the shared memory that a publisher of raw images needs, unless the user has a profile."""
    if not os.environ.keys() & _PROFILE_VARIABLES:
        old = os.environ.get("ROS_DISTRO", "jazzy") in ("humble", "jazzy")
        os.environ[_PROFILE_VARIABLES[0 if old else 1]] = str(Path(__file__).with_name("large_images.xml"))


@cache
def _own_domain() -> int:
    """One that no other run of ours is in. The claim is an abstract socket, which ends with the process."""
    with socket.socket(socket.AF_UNIX) as claim:
        for turn in range(len(_DOMAINS)):
            domain = _DOMAINS[(os.getpid() + turn) % len(_DOMAINS)]
            with suppress(OSError):
                claim.bind(f"\0recap_ros domain {domain}")
                claim.detach()
                return domain
    raise RecapError(f"all {len(_DOMAINS)} ROS domains for demos and benchmarks are in use")


def isolate() -> None:
    """Keep this process and its children on loopback, in a domain of their own, so that they disturb no robot."""
    os.environ["ROS_DOMAIN_ID"] = str(_own_domain())
    for name in ("ROS_DISCOVERY_SERVER", "ROS_STATIC_PEERS", *_PROFILE_VARIABLES):
        os.environ.pop(name, None)
    if os.environ.get("ROS_DISTRO") == "humble":
        os.environ["ROS_LOCALHOST_ONLY"] = "1"
    else:
        os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
    make_room_for_images()
