"""The windows that a method adds to its scarce classes, made from training signal alone."""

from pathlib import Path

import numpy as np

from bearingjax.training.runs import Run

SIMULATED_WINDOWS = 128


def room(run: Run) -> int:
    return 0


def made_windows(folder: Path, run: Run) -> dict[int, np.ndarray]:
    return {}
