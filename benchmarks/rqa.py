"""`bearingjax.rqa` against AccRQA, pyunicorn and PyRQA on the CPU: python -m benchmarks.rqa [--gpu]

Each peer runs as one process with all cores, and as a single-threaded process a core; AccRQA in both
precisions. Its best time counts. Nobody's compilation is timed. Times are milliseconds a window.

PyRQA needs an OpenCL driver. The PoCL in the `bench` extra is too old for the newest processors: there,
install a newer one and name its `etc/OpenCL/vendors` folder in OCL_ICD_VENDORS.
"""

import argparse
import functools
import math
import multiprocessing
import os
import sys
import time
import warnings
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import scipy.io

import bearingjax
from bearingjax import runtime

DIM, DELAY, RADIUS, SHORTEST = 3, 1, 0.7, 2
COMPARED = ("rr", "det", "l", "lmax", "entr", "lam", "tt")  # no peer has TREND
_SECONDS_A_TIMING = 0.5


class Case(NamedTuple):
    name: str
    windows: np.ndarray
    radius: float = RADIUS


def _accrqa(signal: np.ndarray, radius: float, dtype: type) -> list[float]:
    import accrqa

    given: tuple = signal.astype(dtype), DELAY, DIM, SHORTEST, radius, accrqa.accrqaDistance("euclidean")
    options = {"comp_platform": accrqa.accrqaCompPlatform("cpu"), "tidy_data": False}
    *diagonal, rr = accrqa.DET(*given, **options).ravel()
    lam, tt = accrqa.LAM(*given, calculate_ENTR=False, **options).ravel()[:2]
    return [rr, *diagonal, lam, tt]


def _pyunicorn(signal: np.ndarray, radius: float) -> list[float]:
    from pyunicorn.timeseries import RecurrencePlot

    plot = RecurrencePlot(signal, metric="euclidean", dim=DIM, tau=DELAY, threshold=radius, silence_level=3)
    diagonal = plot.determinism(), plot.average_diaglength(), plot.max_diaglength(), plot.diag_entropy()
    return [plot.recurrence_rate(), *diagonal, plot.laminarity(), plot.trapping_time()]


@functools.cache
def _opencl() -> Any:
    from pyrqa.opencl import OpenCL

    return OpenCL()


def _pyrqa(signal: np.ndarray, radius: float) -> list[float]:
    from pyrqa.computation import RQAComputation
    from pyrqa.neighbourhood import FixedRadius
    from pyrqa.settings import Settings
    from pyrqa.time_series import TimeSeries
    from pyrqa.variants.rqa.radius.column_overlap_no_materialisation import ColumnOverlapNoMaterialisation

    settings = Settings(
        TimeSeries(signal, embedding_dimension=DIM, time_delay=DELAY), neighbourhood=FixedRadius(radius)
    )
    # As quick on a CPU as any of its kernels, and quicker than its default.
    fastest = {
        "variants": (ColumnOverlapNoMaterialisation,),
        "variants_kwargs": {"optimisations_enabled": True},
    }
    found = RQAComputation.create(settings, opencl=_opencl(), **fastest).run()
    return [
        found.recurrence_rate,
        found.determinism,
        found.average_diagonal_line,
        found.longest_diagonal_line,
        found.entropy_diagonal_lines,
        found.laminarity,
        found.trapping_time,
    ]


PEERS: dict[str, list[Callable]] = {
    "accrqa": [functools.partial(_accrqa, dtype=dtype) for dtype in (np.float32, np.float64)],
    "pyunicorn": [_pyunicorn],
    "pyrqa": [_pyrqa],
}


def _signal() -> tuple[str, np.ndarray]:
    """Ten seconds of an inner-ring fault at 12 kHz, with a deviation of 1, and where it comes from."""
    default = Path(__file__).resolve().parents[2] / "shared" / "data" / "cwru"
    record = Path(os.environ.get("BEARINGJAX_CWRU") or default) / "105.mat"
    if record.is_file():
        source, signal = "CWRU", scipy.io.loadmat(record)["X105_DE_time"].ravel()
    else:
        steps = np.arange(120_000)
        ringing = np.exp(-(steps % 74) / 12) * np.sin(1.8 * steps)
        source, signal = "synthetic", ringing + 0.1 * np.random.default_rng(0).normal(size=len(steps))
    return source, ((signal - signal.mean()) / signal.std()).astype(np.float32)


def _windows(signal: np.ndarray, count: int, length: int) -> np.ndarray:
    starts = np.linspace(0, len(signal) - length, count).astype(int)
    return signal[starts[:, None] + np.arange(length)]


def _cases() -> list[Case]:
    source, signal = _signal()
    tone = np.sin(0.1 * np.arange(len(signal))).astype(np.float32)
    dense = _windows(signal, 4, 4096)
    half = float(bearingjax.rqa(dense, DIM, DELAY, target_rr=0.5).radius.mean())
    return [
        Case(f"{source}, 32 windows of 1,024", _windows(signal, 32, 1024)),
        Case(f"{source}, 8 windows of 4,096", _windows(signal, 8, 4096)),
        Case(f"{source}, one signal of 12,000", _windows(signal, 1, 12_000)),
        Case("pure tone, 4 windows of 4,096", _windows(tone, 4, 4096)),
        Case(f"{source} at RR 50%, 4 windows of 4,096", dense, half),
    ]


def _best_ms(run: Callable[[], Any], windows: int) -> tuple[float, Any]:
    times: list[float] = []
    while sum(times) < _SECONDS_A_TIMING:
        start = time.perf_counter()
        answer = run()
        times.append(time.perf_counter() - start)
    return 1e3 * min(times) / windows, answer


def _ours_ms(case: Case) -> float:
    run = functools.partial(bearingjax.rqa, case.windows, DIM, DELAY, case.radius)
    run()
    return _best_ms(run, len(case.windows))[0]


def _start_worker(peer: str, threads: int, ready: Any) -> None:
    limits = "OMP_NUM_THREADS", "POCL_MAX_PTHREAD_COUNT", "POCL_CPU_MAX_CU_COUNT"
    os.environ.update(dict.fromkeys(limits, str(threads)))
    warnings.simplefilter("ignore")  # PyRQA warns at every call
    try:
        for variant in PEERS[peer]:
            variant(np.sin(np.arange(1024, dtype=np.float32)), RADIUS)
    except Exception as error:
        print(f"{peer}: {error!s:.200}", file=sys.stderr, flush=True)
        os._exit(1)  # an exception would be printed again, with its traceback
    ready.wait()  # or one worker's start would fall into the timing of another


def _check(peer: str, case: Case, answers: list) -> None:
    # AccRQA counts the main diagonal among the lines.
    ours = bearingjax.rqa(case.windows, DIM, DELAY, case.radius, theiler=int(peer != "accrqa"))
    for name, theirs in zip(COMPARED, np.array(answers, float).T):
        if not (peer == "accrqa" and name == "lmax"):  # but not as the longest
            np.testing.assert_allclose(
                getattr(ours, name), theirs, 1e-3, err_msg=f"{peer}, {case.name}: {name}"
            )


def _peer_ms(peer: str, cases: list[Case]) -> list[float]:
    best = [math.inf] * len(cases)
    spawn, cores = multiprocessing.get_context("spawn"), runtime.cores()
    for processes in {1, cores}:
        start = peer, cores // processes, spawn.Barrier(processes)
        with ProcessPoolExecutor(processes, spawn, _start_worker, start) as pool:
            list(pool.map(abs, range(processes)))
            for index, case in enumerate(cases):
                if processes > 1 and len(case.windows) == 1:
                    continue
                for variant in PEERS[peer]:
                    run = functools.partial(_run_in, pool, processes, variant, case)
                    milliseconds, answers = _best_ms(run, len(case.windows))
                    _check(peer, case, answers)
                    best[index] = min(best[index], milliseconds)
    return best


def _run_in(pool: ProcessPoolExecutor, processes: int, variant: Callable, case: Case) -> list:
    chunk = math.ceil(len(case.windows) / processes)
    return list(pool.map(functools.partial(variant, radius=case.radius), case.windows, chunksize=chunk))


def measure() -> list[dict]:
    """A row for each case and installed peer. `ratio` is the peer's time over ours."""
    cases = _cases()
    ours = [_ours_ms(case) for case in cases]
    rows = []
    for peer in PEERS:
        try:
            times = _peer_ms(peer, cases)
        except BrokenProcessPool:
            print(f"{peer} is not installed or does not run here; skipped", file=sys.stderr)
            continue
        rows += [
            {"case": case.name, "peer": peer, "ratio": theirs / mine, "ours_ms": mine, "peer_ms": theirs}
            for case, mine, theirs in zip(cases, ours, times)
        ]
    return rows


def measure_gpu() -> list[dict]:
    """Ours alone on the default device, from host arrays to host arrays, in batches that fill a GPU."""
    source, signal = _signal()
    cases = [
        Case(f"{source}, {count:,} x {length:,} points", _windows(signal, count, length))
        for count, length in ((2048, 1024), (256, 4096), (1, 120_000))
    ]
    return [{"case": case.name, "ours_ms": _ours_ms(case)} for case in cases]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gpu", action="store_true", help="time bearingjax alone on the default device")
    for row in measure_gpu() if parser.parse_args().gpu else measure():
        against = f"  {row['peer']:10}{row['peer_ms']:9.2f} ms {row['ratio']:7.1f}x" if "peer" in row else ""
        print(f"{row['case']:44}{row['ours_ms']:9.3f} ms{against}")
