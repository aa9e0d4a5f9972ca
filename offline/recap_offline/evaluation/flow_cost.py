"""Shape flow's time and memory, on generated arms."""

from __future__ import annotations

import re
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import torch

from recap_offline.evaluation.table import Row
from recap_offline.shape_flow.correspond import correspond
from recap_offline.shape_flow.fields import cell_areas
from recap_offline.shape_flow.shapes import MIN_SHAPES
from recap_offline.synthetic.warped_outlines import arm_shapes


def measure_cost(count: int, device: str, threads: int) -> Row:
    """The cost of `count` unlabelled arms, in a process of its own so that the peak memory is theirs."""
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(_measure, count, device, threads).result()


def _measure(count: int, device: str, threads: int) -> Row:
    torch.set_num_threads(threads)
    shapes = arm_shapes(count, np.random.default_rng(0))
    correspond(shapes[:MIN_SHAPES], device=device)
    wall, busy = time.perf_counter(), time.process_time()
    result = correspond(shapes, device=device)
    wall, busy = time.perf_counter() - wall, time.process_time() - busy
    peak = int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0]) * 1024
    folded = sum(int((cell_areas(flows) <= 0).sum()) for flows in result.flows.split(256))
    return {"arms": count, "seconds": wall, "CPU seconds": busy, "peak GB": peak / 1e9, "folded cells": folded}
