"""The name and file of a model that a verb is about to make."""

from __future__ import annotations

import argparse
import tempfile
from pathlib import Path

from recap_offline.synthetic.urdf_generator import identifier
from recap_ros.errors import RecapError
from recap_ros.inference.model_file import SUFFIX
from recap_ros.io.outputs import writing


def settle_output(args: argparse.Namespace, source: Path) -> None:
    """Fill in `name` and `output`, from the input `source` if need be. Refuse what would fail only after the work."""
    if args.name is None:
        named = args.output if args.output and not args.output.expanduser().is_dir() else source.resolve()
        args.name = identifier(named.name.split(".")[0], "object")
    elif args.name != (proper := identifier(args.name, "object")):
        raise RecapError(f"the name '{args.name}' cannot be part of a topic's name; try --name {proper}")
    args.output = (args.output or Path(args.name + SUFFIX)).expanduser()
    if args.output.is_dir():
        args.output /= args.name + SUFFIX
    if args.output.suffix != SUFFIX:
        raise RecapError(f"--output must be a folder or end in {SUFFIX}, got {args.output}")
    if args.output.exists() and not args.overwrite:
        raise RecapError(f"{args.output} exists; add --overwrite to replace it, or name another --output")
    with writing(args.output):
        args.output.parent.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=args.output.parent).close()
