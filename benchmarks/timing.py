"""The cases, and the clock that both sides share."""

import contextlib
import json
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence

CLASSES = 10
STEP_CASES = {"cnn_bilstm": (64, 3840), "se_resnet": (20, 784), "cgan": (32, 10_000)}  # batch, points
_LAP_SECONDS = 0.4


def lap(work: Callable[[], object], seconds: float = _LAP_SECONDS) -> float:
    """The mean time of the calls that fill `seconds`."""
    start, calls = time.perf_counter(), 0
    while not calls or time.perf_counter() - start < seconds:
        work()
        calls += 1
    return (time.perf_counter() - start) / calls


def typical_seconds(work: Callable[[], object]) -> float:
    """The time of one call, after one that may compile."""
    work()
    return statistics.median(lap(work, 0.025) for _ in range(20))


def serve_laps(work: Callable[[], object], steps: int = 1) -> None:
    """A worker of `take_turns`: for each line of input, print the seconds of one step over a lap."""
    work()
    for _ in sys.stdin:
        print(lap(work) / steps, flush=True)


def command(module: str, *arguments: object) -> list[str]:
    return [sys.executable, "-m", f"benchmarks.{module}", *map(str, arguments)]


def take_turns(sides: Mapping[str, Sequence[list[str]]], turns: int = 25) -> dict[str, float]:
    """Each side's median seconds a step. A side is the commands of some workers, which run at once.

    The sides alternate in short laps, so that a busy spell on a shared host slows them all alike.
    """
    with contextlib.ExitStack() as stack:

        def start(words: list[str]) -> subprocess.Popen[str]:
            pipe = subprocess.PIPE
            return stack.enter_context(subprocess.Popen(words, stdin=pipe, stdout=pipe, text=True, bufsize=1))

        teams = {name: list(map(start, commands)) for name, commands in sides.items()}
        laps = [{name: _lap_together(team) for name, team in teams.items()} for _ in range(turns + 1)]
    return {name: statistics.median(turn[name] for turn in laps[1:]) for name in sides}  # the first waits


def _lap_together(workers: Sequence[subprocess.Popen[str]]) -> float:
    for worker in workers:
        print(file=worker.stdin)
    return 1 / sum(1 / float(next(worker.stdout or iter(()))) for worker in workers)


def in_new_process(module: str, *arguments: object) -> dict[str, float]:
    """The JSON that a module of this package prints last. Each side gets the machine to itself."""
    printed = subprocess.run(
        command(module, *arguments), check=True, stdout=subprocess.PIPE, text=True
    ).stdout
    return json.loads(printed.splitlines()[-1])
