"""The cases, and the clock that both sides share."""

import json
import statistics
import subprocess
import sys
import time
from collections.abc import Callable

CLASSES = 10
STEP_CASES = {"cnn_bilstm": (64, 3840), "se_resnet": (20, 784), "cgan": (32, 10_000)}  # batch, points


def median_seconds(work: Callable[[], object], budget: float = 4.0) -> float:
    """The median time of calls that fill about `budget` seconds, and at least three."""
    times: list[float] = []
    while sum(times) < budget or len(times) < 3:
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def in_new_process(module: str, *arguments: object) -> dict[str, float]:
    """The JSON that a module of this package prints last. Each side gets the machine to itself."""
    command = [sys.executable, "-m", f"benchmarks.{module}", *map(str, arguments)]
    return json.loads(
        subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout.splitlines()[-1]
    )
