"""Masks for all pictures from a prompt on one: the encoder's tokens say where the object is, and SAM outlines it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import cv2
import numpy as np
from scipy import linalg, ndimage
from tqdm import tqdm

from recap_offline.annotation.sam import Prompt, Segmenter
from recap_offline.evaluation.examples import mask_box
from recap_ros.arrays import Array
from recap_ros.errors import RecapError
from recap_ros.frame import Frame
from recap_ros.geometry import boxes
from recap_ros.geometry.resample import shrink
from recap_ros.inference.encoder import Encoder
from recap_ros.inference.tokens import CROP_CELLS, PATCH, SEARCH_CELLS, TOKEN_WIDTH
from recap_ros.objects.lens import Lens, cell_centres

_RIDGE = 0.15
_MARGIN = 1.7
_FINE = 4 * CROP_CELLS
_ON_OBJECT = 0.4
_LEAST_AGREEMENT, _LEARNED_AGREEMENT = 0.4, 0.55
_LEAST_PIXELS = 200
_FRAY, _SPECK = 0.025, 0.05
_CLICKS = 3
_PROMPT_WEIGHT, _PROMPT_MARGINS = 4.0, (1.3, _MARGIN, 2.5)


def lens_on(frame: Frame, mask: Array, margin: float) -> Lens:
    """The lens that frames a mask."""
    return Lens.around(frame.camera.rays(boxes.corners(mask_box(mask))), margin)


def cover(lens: Lens, frame: Frame, mask: Array, cells: int) -> Array:
    """The share of each of a crop's cells that lies on a mask."""
    return shrink(lens.crop(mask.astype(np.uint8) * 255, frame.camera), cells, cells) / 255


def find_masks(
    frames: Sequence[Frame], prompts: Mapping[int, Prompt], encoder: Encoder, segmenter: Segmenter
) -> list[Array | None]:
    """Each frame's mask, or None where the object is not found. Frames near a prompted one come first."""
    probe = _Probe(encoder)
    masks: dict[int, Array | None] = {}
    for index, prompt in prompts.items():
        frame = frames[index]
        masks[index] = mask = _prompted(segmenter, frame, prompt)
        probe.learn(probe.whole(frame), mask, _PROMPT_WEIGHT)
        for margin in _PROMPT_MARGINS:
            lens = lens_on(frame, mask, margin)
            probe.learn(probe.close(frame, lens), cover(lens, frame, mask, CROP_CELLS), _PROMPT_WEIGHT)
    others = sorted(set(range(len(frames))) - set(prompts), key=lambda index: min(abs(index - x) for x in prompts))
    for index in tqdm(others, "masks", unit="picture", mininterval=5):
        masks[index] = _followed(probe, segmenter, frames[index])
    return [masks[index] for index in range(len(frames))]


def _prompted(segmenter: Segmenter, frame: Frame, prompt: Prompt) -> Array:
    mask = segmenter(frame.image, prompt)[0]
    if prompt.box is None and mask.any():
        # A click on the whole image gives a coarse mask, and often one of a single part.
        candidates, scores = segmenter.candidates(frame.image, prompt)
        mask = max(candidates[scores > 0.8 * scores[0]], key=np.count_nonzero)
        mask = segmenter(frame.image, Prompt(mask_box(mask), prompt.on))[0]
    if mask.sum() < _LEAST_PIXELS:
        raise RecapError(f"the box or click marks only {mask.sum()} pixels of an object; it needs {_LEAST_PIXELS}")
    return _tidied(mask)


def _followed(probe: _Probe, segmenter: Segmenter, frame: Frame) -> Array | None:
    whole = probe.whole(frame)
    rough = _blob(cv2.resize(probe.shares(whole), frame.image.shape[1::-1]), relative=True)
    if not rough.any():
        return None
    lens = lens_on(frame, rough, 1.3 * _MARGIN)
    for final in (False, True):
        tokens = probe.close(frame, lens)
        shares = cv2.resize(probe.shares(tokens), (_FINE, _FINE), interpolation=cv2.INTER_CUBIC).clip(0, 1)
        blob = _blob(shares)
        if not blob.any():
            return None
        rays = lens.rays(cell_centres(_FINE)[blob])
        lens = lens if final else Lens.around(rays, _MARGIN)
    pixels = boxes.clip(np.tile(frame.camera.project(rays), 2), frame.camera.width, frame.camera.height)[:, :2]
    box = boxes.bounds(pixels) + np.ptp(pixels, axis=0).max() * 0.02 * np.array([-1, -1, 1, 1])
    candidates = segmenter.candidates(frame.image, Prompt(box, _clicks(pixels, shares[blob])))[0]
    covers, expected = np.array([cover(lens, frame, x, _FINE) for x in candidates]), shares * blob
    agreements = np.minimum(covers, expected).sum((1, 2)) / np.maximum(covers, expected).sum((1, 2))
    mask, agreement = candidates[agreements.argmax()], agreements.max()
    if agreement < _LEAST_AGREEMENT or mask.sum() < _LEAST_PIXELS:
        return None
    if agreement > _LEARNED_AGREEMENT:
        probe.learn(tokens, cover(lens, frame, mask, CROP_CELLS))
        probe.learn(whole, mask)
    return _tidied(mask)


def _tidied(mask: Array) -> Array:
    """The mask without the frayed edges and specks that SAM leaves where it is unsure."""
    side = 2 * round(_FRAY * np.sqrt(mask.sum())) + 1
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (side, side))
    _, labels, statistics, _ = cv2.connectedComponentsWithStats(
        cv2.morphologyEx(mask.view(np.uint8), cv2.MORPH_CLOSE, disc)
    )
    return np.r_[False, statistics[1:, cv2.CC_STAT_AREA] > _SPECK * statistics[1:, cv2.CC_STAT_AREA].max()][labels]


def _blob(shares: Array, relative: bool = False) -> Array:
    """The cells of the strongest patch of a map, with any weaker ones that a faint bridge joins to it."""
    level = _ON_OBJECT * (max(shares.max(), 0.3) if relative else 1.0)
    labels, count = ndimage.label(shares > level / 2)
    strengths = np.bincount(labels.ravel(), (shares - level).clip(0).ravel(), count + 1)
    return (labels == strengths.argmax()) & (shares > level)


def _clicks(pixels: Array, shares: Array) -> Array:
    """A few of the surest pixels, far from each other."""
    sure = pixels[shares >= min(np.median(shares), 0.7)]
    chosen = [pixels[shares.argmax()]]
    for _ in range(_CLICKS - 1):
        chosen.append(sure[np.linalg.norm(sure[:, None] - chosen, axis=2).min(1).argmax()])
    return np.array(chosen)


class _Probe:
    """A ridge regression from a token to the share of it that lies on the object, which learns as masks come in."""

    def __init__(self, encoder: Encoder) -> None:
        self._encoder = encoder
        self._scatter, self._moment = np.zeros((TOKEN_WIDTH,) * 2, np.float32), np.zeros(TOKEN_WIDTH, np.float32)
        self._weights, self._lessons, self._solved = self._moment, 0, 0

    def whole(self, frame: Frame) -> Array:
        size = np.array(frame.image.shape[1::-1])
        columns, rows = np.maximum(np.round(size * np.sqrt(SEARCH_CELLS / size.prod())), 1).astype(int).tolist()
        return self._encoder(shrink(frame.image, columns * PATCH, rows * PATCH))[0]

    def close(self, frame: Frame, lens: Lens) -> Array:
        return self._encoder(lens.crop(frame.image, frame.camera))[0]

    def learn(self, tokens: Array, mask: Array, weight: float = 1.0) -> None:
        flat = tokens.reshape(-1, TOKEN_WIDTH)
        self._scatter += weight * (flat.T @ flat)
        self._moment += weight * shrink(mask.astype(np.float32), *tokens.shape[1::-1]).ravel() @ flat
        self._lessons += 1

    def shares(self, tokens: Array) -> Array:
        if self._lessons > 1.05 * self._solved:
            ridge = _RIDGE * np.trace(self._scatter) / TOKEN_WIDTH * np.eye(TOKEN_WIDTH, dtype=np.float32)
            self._weights = linalg.cho_solve(linalg.cho_factor(self._scatter + ridge), self._moment)
            self._solved = self._lessons
        return tokens @ self._weights
