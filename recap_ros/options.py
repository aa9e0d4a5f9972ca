"""Options that the command line and the nodes share."""

from __future__ import annotations

from recap_ros.inference.model_file import available


def parse_names(text: str) -> list[str] | None:
    """The models in a list with commas. `none` is no model; `all`, or nothing, gives `None`: every model."""
    names = [name.strip() for name in text.split(",") if name.strip()]
    match [name.lower() for name in names]:
        case [] | ["all"]:
            return None
        case ["none"]:
            return []
    return list(dict.fromkeys(names))


def outline_names(text: str) -> list[str]:
    """The outline models in a list with commas. Unlike objects, they run only on request, which may be `all`."""
    names = parse_names(text.strip() or "none")
    return available("aam") if names is None else names
