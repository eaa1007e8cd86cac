"""Every side-by-side timing, into bench.json: python -m benchmarks [steps] [rqa] [job] [gpu]

A ratio is the peer's time over ours. Keep the machine quiet while it runs.
"""

import csv
import functools
import itertools
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

from bearingjax import runtime
from bearingjax.errors import lookup
from benchmarks.timing import STEP_CASES, command, in_new_process, take_turns

Row = dict[str, Any]


def _row(case: str, peer: str, ours: float, theirs: float, **more: float) -> Row:
    return {
        "case": case,
        "peer": peer,
        "ratio": theirs / ours,
        "ours_ms": 1e3 * ours,
        "peer_ms": 1e3 * theirs,
        **more,
    }


def steps() -> Iterator[Row]:
    cores = range(runtime.cores())
    for case, (batch, points) in STEP_CASES.items():
        peer_on = functools.partial(command, "torch_steps", case)
        seconds = take_turns(
            {
                "ours": [command("jax_steps", case)],
                f"PyTorch, {len(cores)} threads": [peer_on("threads")],
                "PyTorch, a process a core": [peer_on("eager", core) for core in cores],
                "PyTorch, torch.compile, a process a core": [peer_on("compiled", core) for core in cores],
            }
        )
        ours = seconds.pop("ours")
        for peer, theirs in seconds.items():
            yield _row(f"{case} step, {batch} x {points}, CPU", peer, ours, theirs)


def gpu() -> Iterator[Row]:
    for runs, case in itertools.product((10, 120), STEP_CASES):
        ours = in_new_process("jax_steps", case, runs)["ours"]
        for peer, theirs in in_new_process("torch_steps", case, "gpu", runs).items():
            yield _row(f"{case} step, {runs} runs, GPU", peer, ours, theirs)


def rqa() -> list[Row]:
    from benchmarks.rqa import measure

    return measure()


def job() -> Iterator[Row]:
    """From the command to the finished report, with an empty compilation cache."""
    with tempfile.TemporaryDirectory() as folder:
        words = [sys.executable, "-m", "bearingjax", "run", "--config=dyncw", f"--workdir={folder}/ours"]
        start = time.perf_counter()
        subprocess.run(
            words, check=True, stdout=subprocess.DEVNULL, env=os.environ | {"BEARINGJAX_CACHE": folder}
        )
        ours = time.perf_counter() - start
        with Path(folder, "ours", "results.csv").open(encoding="utf-8-sig") as file:
            accuracy = statistics.mean(float(row["accuracy"]) for row in csv.DictReader(file))
        cores = runtime.cores()
        for processes, peer in {1: f"PyTorch, {cores} threads", cores: "PyTorch, a process a core"}.items():
            start = time.perf_counter()
            theirs = in_new_process("torch_job", folder, processes)["accuracy"]
            seconds = time.perf_counter() - start
            yield _row(
                "dyncw whole job, CPU", peer, ours, seconds, ours_accuracy=accuracy, peer_accuracy=theirs
            )


def main(names: list[str]) -> None:
    parts: dict[str, Callable[[], Iterable[Row]]] = {"steps": steps, "rqa": rqa, "job": job, "gpu": gpu}
    rows = []
    for name in names or ["steps", "rqa", "job", *["gpu"] * bool(shutil.which("nvidia-smi"))]:
        os.environ["JAX_PLATFORMS"] = "cuda" if name == "gpu" else "cpu"
        for row in lookup("benchmark", name, parts)():
            print(
                "{case:<46}{peer:<42}{ours_ms:>11.3f} ms{peer_ms:>12.3f} ms{ratio:>8.2f}x".format(**row),
                flush=True,
            )
            rows.append(row)
            Path("bench.json").write_text(json.dumps(rows, indent=1) + "\n")


if __name__ == "__main__":
    main(sys.argv[1:])
