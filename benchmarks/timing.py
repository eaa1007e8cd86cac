"""The cases, and the clock that both sides share."""

import contextlib
import json
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

CLASSES = 10
_LAP_SECONDS = 0.4


class Case(NamedTuple):
    network: str
    batch: int
    shape: tuple[int, ...]  # of one input
    objective: str = "cross_entropy"
    round_steps: int = 40  # in one call of our trainer

    @property
    def is_recurrent(self) -> bool:
        """PyTorch's `vmap` has no rule for these layers."""
        return self.network.endswith(("lstm", "gru"))


STEP_CASES = {
    "cnn_bilstm": Case("cnn_bilstm", 64, (3840,)),
    "main_job": Case("cnn_bilstm", 64, (720,)),
    "three_channels": Case("cnn_bilstm", 64, (3, 720)),
    "dann": Case("cnn_bilstm", 64, (720,), objective="dann"),
    "se_resnet": Case("se_resnet", 20, (784,)),
    "cgan": Case("cgan", 32, (10_000,)),
    "stock_cnn": Case("stock_cnn", 64, (720,)),
    "stock_resnet18": Case("stock_resnet18", 32, (1024,), round_steps=5),
    "stock_cnn_2d": Case("stock_cnn_2d", 32, (32, 64)),
    "stock_transformer": Case("stock_transformer", 32, (1024,)),
    "stock_lstm": Case("stock_lstm", 64, (720,)),
    "stock_gru": Case("stock_gru", 64, (720,)),
}
CLOCKS = {"wall": time.perf_counter, "cpu": time.process_time}


def pin_to_core(index: int) -> None:
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, [sorted(os.sched_getaffinity(0))[index]])


def lap(work: Callable[[], object], seconds: float = _LAP_SECONDS, clock: str = "wall") -> float:
    """The mean time of the calls that fill `seconds`."""
    now = CLOCKS[clock]
    start, calls = now(), 0
    while not calls or now() - start < seconds:
        work()
        calls += 1
    return (now() - start) / calls


def serve_laps(work: Callable[[], object], steps: int = 1) -> None:
    """A worker of `take_turns`: for each clock named on its input, print the seconds of a step."""
    work()
    for clock in sys.stdin:
        print(lap(work, clock=clock.strip()) / steps, flush=True)


def command(module: str, *arguments: object) -> list[str]:
    return [sys.executable, "-m", f"benchmarks.{module}", *map(str, arguments)]


def take_turns(
    sides: Mapping[str, Sequence[list[str]]], turns: int = 25, clock: str = "wall"
) -> dict[str, float]:
    """Each side's median seconds a step. A side is the commands of some workers, which run at once.

    The sides alternate in short laps, so that a busy spell on a shared host slows them all alike.
    """
    with contextlib.ExitStack() as stack:

        def start(words: list[str]) -> subprocess.Popen[str]:
            pipe = subprocess.PIPE
            return stack.enter_context(subprocess.Popen(words, stdin=pipe, stdout=pipe, text=True, bufsize=1))

        teams = {name: list(map(start, commands)) for name, commands in sides.items()}
        laps = [{name: _lap_together(team, clock) for name, team in teams.items()} for _ in range(turns + 1)]
    return {name: statistics.median(turn[name] for turn in laps[1:]) for name in sides}  # the first waits


def _lap_together(workers: Sequence[subprocess.Popen[str]], clock: str) -> float:
    for worker in workers:
        print(clock, file=worker.stdin)
    return 1 / sum(1 / float(next(worker.stdout or iter(()))) for worker in workers)


def in_new_process(module: str, *arguments: object) -> dict[str, float]:
    """The JSON that a module of this package prints last. Each side gets the machine to itself."""
    printed = subprocess.run(
        command(module, *arguments), check=True, stdout=subprocess.PIPE, text=True
    ).stdout
    return json.loads(printed.splitlines()[-1])
