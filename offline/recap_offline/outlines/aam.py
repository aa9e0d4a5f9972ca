"""An AAM from examples whose shapes are known."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from recap_offline.outlines.appearance import Level, draw, sampler_for
from recap_offline.outlines.examples import Example, spread
from recap_offline.outlines.judge import train_judge
from recap_ros.arrays import Array
from recap_ros.inference.encoder import Encoder
from recap_ros.outlines.fitter import EVIDENCE
from recap_ros.outlines.model import Aam
from recap_ros.outlines.shape import ShapeModel

LEAST_EXAMPLES = 8
MOST_EXAMPLES = 600
"""The appearance learns from no more than these, which bounds its time and memory."""
_HELD_OUT = 5


def build_aam(
    shape: ShapeModel,
    examples: Sequence[Example],
    levels: Sequence[tuple[Level, ShapeModel]],
    encoder: Encoder | None = None,
    judged: bool = True,
) -> tuple[Aam, Array]:
    """The model, whose levels each sample at their own points; and the errors, in sizes, of fits to unseen images.

    A draft that leaves out the last fifth of the examples is fitted to those. Unless `judged`, there is no draft,
    and every fit scores one half.
    """
    examples = spread(examples, MOST_EXAMPLES)
    samplers = [sampler_for(level, points, examples, encoder) for level, points in levels]
    draws = draw(examples, [level for level, _ in levels], samplers, encoder)
    judge, errors = np.zeros(EVIDENCE + 1), np.zeros(0)
    if judged:
        # Neighbours in order are often frames of one video, so they are held out together.
        kept = len(examples) - max(len(examples) // _HELD_OUT, 2)
        draft = Aam(shape, tuple(scale.scale(np.arange(kept)) for scale in draws), judge)
        judge, errors = train_judge(draft, examples[kept:], encoder)
    return Aam(shape, tuple(scale.scale(np.arange(len(examples))) for scale in draws), judge), errors
