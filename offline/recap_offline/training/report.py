"""What `recap train` says about a new model: a verdict, and one picture of the evidence."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from recap_ros.arrays import Array, Image
from recap_ros.files import atomic_path
from recap_ros.objects.category import Category

_COLUMNS, _MOST_PICTURES = 4, 8
_GOOD, _BAD = "#1a7f37", "#c62828"


@dataclass(frozen=True)
class Check:
    """A measured `value` that must be at most, or else at least, a `limit`, and the `advice` for when it is not."""

    name: str
    value: float
    limit: float
    unit: str = ""
    at_most: bool = True
    advice: str = ""

    @property
    def passed(self) -> bool:
        """A value that is not a number never passes."""
        return bool(self.value <= self.limit if self.at_most else self.value >= self.limit)

    def __str__(self) -> str:
        bound = "at most" if self.at_most else "at least"
        return f"{self.name}: {self.value:.3g}{self.unit} ({bound} {self.limit:.3g}{self.unit})"


@dataclass(frozen=True, eq=False)
class Report:
    """The `checks` of a model, and what it was shown: joint `openings` (N, J), and `views` (N, 3), the directions to
    the camera in the base's frame.

    `pictures` are overlays on views that it was not trained on. `held_out` is the joints' expected and estimated states
    (M, J) on such views, with NaN where the object was not found.
    """

    category: Category
    checks: Sequence[Check]
    openings: Array
    views: Array
    pictures: Sequence[Image] = ()
    held_out: tuple[Array, Array] | None = None

    @property
    def good(self) -> bool:
        """Whether there are checks, and all have passed."""
        return bool(self.checks) and all(check.passed for check in self.checks)

    def lines(self) -> list[str]:
        """What was covered, and each check with its verdict."""
        covered = [
            f"{joint.name} seen from {states.min():.0f} to {states.max():.0f} {unit}"
            for joint, unit, states in zip(self.category.joints, self.units, self.shown(self.openings).T, strict=True)
        ]
        return covered + [f"{'ok' if check.passed else 'FAILED':6} {check}" for check in self.checks]

    @property
    def units(self) -> list[str]:
        """The unit in which each joint is shown."""
        return ["degrees" if joint.type == "revolute" else "mm" for joint in self.category.joints]

    def shown(self, states: Array) -> Array:
        """States (N, J) in those units."""
        return states * [180 / np.pi if joint.type == "revolute" else 1000 for joint in self.category.joints]


def draw_report(report: Report, path: Path) -> None:
    """Write the report as a picture. It needs no screen."""
    pictures = report.pictures[:_MOST_PICTURES]
    rows = -(-len(pictures) // _COLUMNS)
    heights = [0.6 + 0.21 * len(report.lines()), 3.4, *[2.5] * rows]
    figure = Figure((13, sum(heights)), layout="constrained")
    head, charts, *strips = np.ravel(figure.subfigures(len(heights), height_ratios=heights))  # type: ignore[arg-type]
    verdict = "good" if report.good else "FAILED, so it was not saved"
    title = f"{report.category.name}: {verdict}"
    head.text(0.01, 0.95, title, size=17, weight="bold", va="top", color=_GOOD if report.good else _BAD)
    head.text(0.01, 0.03, "\n".join(report.lines()), size=11, family="monospace", parse_math=False)
    axes = charts.subplots(1, 2 + (report.held_out is not None))
    _draw_openings(axes[0], report)
    _draw_views(axes[1], report.views)
    if report.held_out is not None:
        _draw_agreement(axes[2], report, *report.held_out)
    cells = [cell for strip in strips for cell in strip.subplots(1, _COLUMNS)]
    for cell in cells:
        cell.set_axis_off()
    for cell, picture in zip(cells, pictures, strict=False):
        cell.imshow(picture)
    with atomic_path(path) as partial:
        figure.savefig(partial, dpi=100)


def _labels(report: Report) -> list[str]:
    return [f"{joint.name}, {unit}" for joint, unit in zip(report.category.joints, report.units, strict=True)]


def _draw_openings(axes: Axes, report: Report) -> None:
    axes.hist(report.shown(report.openings), 18, label=_labels(report))
    axes.set(title="Openings covered", ylabel="pictures")
    axes.legend()


def _draw_views(axes: Axes, views: Array) -> None:
    x, y, z = views.T
    axes.scatter(np.degrees(np.arctan2(y, x)), np.degrees(np.arctan2(z, np.hypot(x, y))), s=6, alpha=0.5)
    axes.set(title="Views covered", xlabel="degrees round from the front", ylabel="degrees above")
    axes.set(xlim=(-180, 180), ylim=(-90, 90), xticks=range(-180, 181, 90), yticks=range(-90, 91, 45))


def _draw_agreement(axes: Axes, report: Report, expected: Array, estimated: Array) -> None:
    axes.axline((0, 0), slope=1, color="0.75")
    for label, x, y in zip(_labels(report), report.shown(expected).T, report.shown(estimated).T, strict=True):
        axes.scatter(x, y, s=12, label=label)
    axes.set(title="Views that it was not trained on", xlabel="expected", ylabel="estimated")
    axes.legend()
