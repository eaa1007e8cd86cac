"""Every side-by-side timing, into bench.json: python -m benchmarks [steps] [rqa] [diagnosis] [job] [gpu]

A ratio is the peer's time over ours. Keep the machine quiet while it runs.
"""

import argparse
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
from benchmarks.timing import STEP_CASES, command, in_new_process, pin_to_core, take_turns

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


def steps(options: argparse.Namespace) -> Iterator[Row]:
    cores, where = range(runtime.cores()), "one core" if options.one_core else "CPU"
    for case in options.cases:
        peer_on = functools.partial(command, "torch_steps", case)
        sides = {
            "ours": [command("jax_steps", case)],
            "peak": [command("peak", core) for core in cores],
            "PyTorch, a process a core": [peer_on("eager", core) for core in cores],
        }
        if not options.eager_only:
            sides["PyTorch, torch.compile, a process a core"] = [peer_on("compiled", core) for core in cores]
        if not options.eager_only and len(cores) > 1:
            sides[f"PyTorch, {len(cores)} threads"] = [peer_on("threads")]
        seconds = take_turns(sides, options.turns, "cpu" if options.one_core else "wall")
        ours, seconds_a_flop = seconds.pop("ours"), seconds.pop("peak")
        share = in_new_process("torch_steps", case, "flops")["flops"] * seconds_a_flop / ours
        _, batch, shape, *_ = STEP_CASES[case]
        title = f"{case} step, {' x '.join(map(str, (batch, *shape)))}, {where}"
        for peer, theirs in seconds.items():
            yield _row(title, peer, ours, theirs, share_of_peak=share, peak_gflops=1e-9 / seconds_a_flop)


def gpu(options: argparse.Namespace) -> Iterator[Row]:
    os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"  # The sides share the GPU's memory.
    for runs, case in itertools.product(options.runs, options.cases):
        layouts = ["streams"] if STEP_CASES[case].is_recurrent else ["streams", "vmap"]
        arrangements = layouts + [f"{layout}+compile" for layout in layouts if not options.eager_only]
        sides = {f"PyTorch, {how}": [command("torch_gpu", case, how, runs)] for how in arrangements}
        seconds = take_turns({"ours": [command("jax_steps", case, runs)], **sides}, options.turns)
        for peer in sides:
            yield _row(f"{case} step, {runs} runs, GPU", peer, seconds["ours"], seconds[peer])


def rqa() -> list[Row]:
    from benchmarks.rqa import measure

    return measure()


def diagnosis() -> Iterator[Row]:
    from benchmarks.diagnosis import measure

    return (_row(case, "SciPy script", ours, theirs) for case, ours, theirs in measure())


def job(options: argparse.Namespace) -> Iterator[Row]:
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
        peers = {} if options.eager_only else {1: f"PyTorch, {cores} threads"}
        for processes, peer in (peers | {cores: "PyTorch, a process a core"}).items():
            start = time.perf_counter()
            theirs = in_new_process("torch_job", folder, processes)["accuracy"]
            seconds = time.perf_counter() - start
            yield _row(
                "dyncw whole job, CPU", peer, ours, seconds, ours_accuracy=accuracy, peer_accuracy=theirs
            )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help="by default all, with gpu only where there is one")
    parser.add_argument(
        "--cases", nargs="+", choices=STEP_CASES, default=list(STEP_CASES), help="of steps and gpu"
    )
    parser.add_argument("--runs", nargs="+", type=int, default=[10], help="that share a GPU")
    parser.add_argument("--turns", type=int, default=15, help="laps of 0.4 s for each side of a step")
    parser.add_argument("--eager-only", action="store_true", help="against tuned eager PyTorch alone")
    parser.add_argument("--one-core", action="store_true", help="steps by CPU time, for a busy Linux machine")
    options = parser.parse_args()
    if options.one_core:
        pin_to_core(-1)  # the workers inherit it
    parts: dict[str, Callable[[], Iterable[Row]]] = {
        "steps": functools.partial(steps, options),
        "rqa": rqa,
        "diagnosis": diagnosis,
        "job": functools.partial(job, options),
        "gpu": functools.partial(gpu, options),
    }
    rows = []
    for name in options.parts or [name for name in parts if name != "gpu" or shutil.which("nvidia-smi")]:
        os.environ["JAX_PLATFORMS"] = "cuda" if name == "gpu" else "cpu"
        for row in lookup("benchmark", name, parts)():
            line = "{case:<46}{peer:<42}{ours_ms:>11.3f} ms{peer_ms:>12.3f} ms{ratio:>8.2f}x"
            print(
                (line + "{share_of_peak:>6.0%} of peak" * ("share_of_peak" in row)).format(**row), flush=True
            )
            rows.append(row)
            Path("bench.json").write_text(json.dumps(rows, indent=1) + "\n")


if __name__ == "__main__":
    main()
