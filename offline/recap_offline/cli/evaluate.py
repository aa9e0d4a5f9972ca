"""Print accuracy tables for the models on the search path."""

from __future__ import annotations

import argparse
import importlib
import pkgutil
from pathlib import Path
from typing import get_args

from recap_offline.cli import tables
from recap_offline.cli.options import add_peer_argument, add_runtime_arguments
from recap_offline.datasets.splits import Split
from recap_ros.errors import RecapError

_SHARED = Path("../shared/data")
TABLES = {x.name: importlib.import_module(f"{tables.__name__}.{x.name}") for x in pkgutil.iter_modules(tables.__path__)}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """The options of `recap evaluate`."""
    add = parser.add_argument
    add("tables", nargs="*", metavar="TABLE", help=f"any of {', '.join(TABLES)} (default: all)")
    add("--data", type=Path, default=_SHARED, help="the data folder (default: %(default)s)")
    add("--split", choices=get_args(Split), default="test", help="of the photos (default: %(default)s)")
    add("--plots", type=Path, metavar="FOLDER", help="where to write the tables' plots")
    add_peer_argument(parser)
    add_runtime_arguments(parser)
    for table in TABLES.values():
        if hasattr(table, "add_arguments"):
            table.add_arguments(parser)


def main(args: argparse.Namespace) -> None:
    """Measure and print each table."""
    if unknown := set(args.tables) - set(TABLES):
        raise RecapError(f"unknown table '{min(unknown)}'; choose from {', '.join(TABLES)}")
    if not args.data.is_dir() and not (args.tables and args.data == _SHARED):
        raise RecapError(f"there is no data folder {args.data}; name it with --data")
    for name in args.tables or TABLES:
        TABLES[name].report(args)
