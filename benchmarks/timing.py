"""The cases, and the clock that both sides share."""

import json
import statistics
import subprocess
import sys
import time
from collections.abc import Callable

CLASSES = 10
STEP_CASES = {"cnn_bilstm": (64, 3840), "se_resnet": (20, 784), "cgan": (32, 10_000)}  # batch, points


def typical_seconds(work: Callable[[], object], budget: float = 5.0) -> float:
    """The time of one call: the lower quartile of laps, which a neighbour on a shared host disturbs least."""
    laps: list[float] = []
    end = time.perf_counter() + budget
    while time.perf_counter() < end or len(laps) < 4:
        start, calls = time.perf_counter(), 0
        while not calls or time.perf_counter() - start < budget / 20:
            work()
            calls += 1
        laps.append((time.perf_counter() - start) / calls)
    return statistics.quantiles(laps, method="inclusive")[0]


def in_new_process(module: str, *arguments: object) -> dict[str, float]:
    """The JSON that a module of this package prints last. Each side gets the machine to itself."""
    command = [sys.executable, "-m", f"benchmarks.{module}", *map(str, arguments)]
    return json.loads(
        subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout.splitlines()[-1]
    )
