"""The entry point of `recap`. A verb is a module beside this one with `add_arguments(parser)` and `main(args)`."""

from __future__ import annotations

import argparse
import importlib
import os
import signal
import sys
from collections.abc import Sequence
from typing import NoReturn

from recap_ros.errors import RecapError

VERBS = {
    "run": "find objects and people in images, videos, a webcam or ROS bags",
    "train": "learn an articulated object from photos, a video, a bag or a URDF",
    "annotate": "make masks and curves from boxes, clicks, joints or part masks",
    "build": "build an outline model from curves",
    "correct": "correct the joints of a COCO keypoint file",
    "evaluate": "print accuracy tables",
    "bench": "print speed tables",
    "doctor": "say what is wrong with the install, the models or the camera topics",
}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {message} (see {self.prog} --help)\n")


def _dispatch(argv: Sequence[str]) -> None:
    overview = _Parser("recap", description="Articulated object poses and people's outlines from an ordinary camera.")
    verbs = overview.add_subparsers(dest="verb", metavar="VERB", required=True)
    for name, summary in VERBS.items():
        verbs.add_parser(name, help=summary)
    # Only the verb that was asked for is imported, since some bring in the training libraries.
    verb = overview.parse_args(argv[:1]).verb
    try:
        module = importlib.import_module(f"{__package__}.{verb}")
    except ModuleNotFoundError as error:
        raise RecapError(f"{error.name} is missing; run `make setup`, or pip install '.[train]'") from error
    parser = _Parser(f"recap {verb}", description=module.__doc__)
    module.add_arguments(parser)
    module.main(parser.parse_args(argv[1:]))


def main(argv: Sequence[str] | None = None) -> None:
    """Run a verb. A fault of the user's ends it with one line and status 1."""
    try:
        _dispatch(sys.argv[1:] if argv is None else argv)
    except RecapError as error:
        sys.exit(f"recap: {error}")
    except KeyboardInterrupt:
        sys.exit(128 + signal.SIGINT)
    except BrokenPipeError:
        # The reader has gone, as `head` does. Python flushes stdout on exit, which must not fail again.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(128 + signal.SIGPIPE)
