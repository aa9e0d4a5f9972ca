"""Learn one articulated object, from its URDF or from unlabelled photos, a video or a bag. It needs no screen.

The same command resumes a training that was stopped.
"""

from __future__ import annotations

import argparse
from pathlib import Path
from types import ModuleType

import torch

from recap_offline.cli import train_pictures, train_urdf
from recap_offline.cli.inputs import positive, user_path
from recap_offline.cli.model_output import settle_output
from recap_offline.cli.options import add_runtime_arguments
from recap_offline.training.report import Report, draw_report
from recap_offline.training.team import Team
from recap_ros.errors import RecapError
from recap_ros.files import atomic_path
from recap_ros.inference.model_file import SUFFIX
from recap_ros.inference.runtime import Runtime
from recap_ros.io.outputs import writing
from recap_ros.threads import limit_threads

_URDF_SUFFIXES = (".urdf", ".xacro", ".xml")


def seed(text: str) -> int:
    """An option's value that is a whole number, not below zero."""
    if not 0 <= int(text) < 2**32:
        raise ValueError(text)
    return int(text)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """The options of `recap train`."""
    add = parser.add_argument
    add("inputs", nargs="+", metavar="INPUT", help="one URDF; or folders of photos, videos or bags")
    add("--name", help="the category's name (that of --output, else of the input)")
    add("--output", type=user_path, metavar="FILE", help=f"the model (NAME{SUFFIX}); its report is written beside it")
    add("--overwrite", action="store_true", help="replace that file, if the new model is good")
    add(
        "--work",
        type=user_path,
        metavar="FOLDER",
        help="caches, checkpoints and TensorBoard's logs (NAME_work beside it)",
    )
    add(
        "--backdrops", type=user_path, metavar="FOLDER", help="photos without the object, best of the robot's own rooms"
    )
    add("--effort", type=positive, default=1.0, help="scales the numbers of samples and steps (1)")
    add("--seed", type=seed, default=0, help="of everything random (0)")
    add_runtime_arguments(parser)
    parser.set_defaults(device="cuda" if torch.cuda.is_available() else "cpu", threads=min(torch.get_num_threads(), 8))
    train_urdf.add_arguments(parser.add_argument_group("from a URDF"))
    train_pictures.add_arguments(parser.add_argument_group("from pictures"))


def main(args: argparse.Namespace) -> None:
    """Train, report, and save the model only if it is good."""
    urdfs = [name for name in args.inputs if Path(name).suffix.lower() in _URDF_SUFFIXES]
    if urdfs and len(args.inputs) > 1:
        raise RecapError(f"train from {urdfs[0]} alone, or from pictures alone")
    route, other = (train_urdf, train_pictures) if urdfs else (train_pictures, train_urdf)
    if option := _given_option(other, args):
        raise RecapError(f"{option} is not for training from {'a URDF' if urdfs else 'pictures'}")
    if args.category and not args.name:
        args.name = train_pictures.name_of(args)
    settle_output(args, Path(args.inputs[0]))
    args.work = args.work or args.output.with_name(f"{args.output.stem}_work")
    Runtime(args.device, args.threads)
    torch.set_num_threads(args.threads)
    limit_threads(args.threads)
    candidate = args.work / f"candidate{SUFFIX}"
    try:
        with writing(args.work):
            report = route.train(args, candidate)
        conclude(report, candidate, args.output)
    finally:
        if Team.join().leads and candidate.exists():
            candidate.unlink()


def _given_option(route: ModuleType, args: argparse.Namespace) -> str | None:
    """An option of this route that is not at its default."""
    parser = argparse.ArgumentParser(add_help=False)
    route.add_arguments(parser)
    return next((x.option_strings[0] for x in parser._actions if getattr(args, x.dest) != x.default), None)


def conclude(report: Report, candidate: Path, output: Path) -> None:
    """Print and draw the report. A good candidate becomes the `output`; a failed one is an error."""
    picture = output.with_name(f"{output.stem}_{'report' if report.good else 'failed'}.png")
    print("\n".join(report.lines()), flush=True)
    with writing(picture):
        draw_report(report, picture)
    if not report.good:
        causes = "; ".join(dict.fromkeys(check.advice for check in report.checks if not check.passed and check.advice))
        raise RecapError(f"the model failed its checks and was not saved (see {picture}): {causes}")
    with writing(output), atomic_path(output) as partial:
        partial.write_bytes(candidate.read_bytes())
    print(f"saved {output} and {picture}; try: recap run PICTURES --objects {output} --overlay FOLDER")
