"""Runs in menpofit's own environment: `python -I menpofit_worker.py SETTINGS_JSON ARRAYS.npz RESULT.npy`.

The arrays are the training shapes (N, L, 2), the starts (M, L, 2), and N + M grey images. Points are x, y.
"""

import json
import sys
import time
from collections.abc import Sequence
from typing import Any

import numpy as np
from menpo import feature
from menpo.image import Image
from menpo.shape import PointCloud
from menpofit import aam


def fit_all(settings: dict[str, Any], shapes: Any, starts: Any, greys: Sequence[Any]) -> Any:
    """For each of two solvers and each start, the fitted points' x, y and last the CPU seconds: (2, M, 2 L + 1)."""
    images = [Image(grey.astype(np.float32) / 255) for grey in greys]
    for image, shape in zip(images, shapes, strict=False):
        image.landmarks["shape"] = PointCloud(shape[:, ::-1])
    sizes = {"diagonal": settings["diagonal"], "scales": settings["scales"]}
    sizes |= {"max_shape_components": settings["shape_modes"], "max_appearance_components": settings["modes"]}
    if (side := settings["patch"]) > 1:
        model = aam.PatchAAM(
            images[: len(shapes)], holistic_features=feature.fast_dsift, patch_shape=(side, side), **sizes
        )
    else:
        model = aam.HolisticAAM(images[: len(shapes)], **sizes)
    results = []
    for solver in (aam.WibergInverseCompositional, aam.ProjectOutInverseCompositional):
        fitter = aam.LucasKanadeAAMFitter(model, lk_algorithm_cls=solver)
        for image, start in zip(images[len(shapes) :], starts, strict=True):
            began = time.process_time()
            result = fitter.fit_from_shape(image, PointCloud(start[:, ::-1]), max_iters=settings["iterations"])
            results.append(np.append(result.final_shape.points[:, ::-1], time.process_time() - began))
    return np.reshape(results, (2, len(starts), -1))


if __name__ == "__main__":
    job, source, target = sys.argv[1:]
    shapes, starts, *greys = np.load(source).values()
    np.save(target, fit_all(json.loads(job), shapes, starts, greys))
