"""Every command as a whole process, cold and warm, on simulated inputs: python -m benchmarks.commands

Cold is with an empty compilation cache. Each function of the Python API is what its command calls.
"""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import soundfile

from bearingjax.bearings import CATALOGUE
from bearingjax.data.simulator import random_machine, recording

RATE = 19_531  # no size here is one that the code was tuned on
_RQA = (
    "import bearingjax, numpy; print(bearingjax.rqa(numpy.random.default_rng(0).normal(size=({}, 1500))).rr)"
)
_RUN = "run --config=dyncw --config.train.epochs=6 --config.input.seconds=0.047 --workdir=out --config.seeds="
# A name, then the arguments for a usual input and for ten times as much.
CASES: list[tuple[str, ...]] = [
    ("--help", "--help", ""),
    ("simulate", "simulate out/x.wav --seconds 11", "simulate out/x.wav --seconds 110"),
    ("inspect, WAV", "inspect 1.wav", "inspect 10.wav"),
    ("inspect, CSV", "inspect 1.csv", "inspect 10.csv"),
    ("audit", "audit 1/manifest.csv", "audit 10/manifest.csv"),
    ("train", "train 1/manifest.csv --out out", "train 10/manifest.csv --out out"),
    ("diagnose", *(f"diagnose {n}.wav --rpm 1410 --bearing 6205" for n in (1, 10))),
    ("diagnose --model", *(f"diagnose {n}.wav --model train" for n in (1, 10))),
    ("diagnose --model --rpm", *(f"diagnose {n}.wav --model train --rpm 1410" for n in (1, 10))),
    ("export", "export train --out out/x.hlo", ""),
    ("run", f"{_RUN}1", f"{_RUN}10"),
    ("compare", "compare run", ""),
    ("save", "save run --method static --out out", ""),
    ("rqa", _RQA.format(50), _RQA.format(500)),
]


def write_inputs(folder: Path, scale: int) -> None:
    """A recording of 11 s, and 18 labelled ones of 5 to 7 s; or `scale` times the length and the number."""
    rng, rows = np.random.default_rng(scale), ["file,label,rpm,bearing,specimen,condition"]
    (folder / str(scale)).mkdir()
    for index in range(9 * scale):
        label = ("healthy", "outer", "inner")[index % 3]
        machine = random_machine(rng, CATALOGUE["6205"], RATE, {label: 1.0} if index % 3 else {}, spread=0.05)
        for rpm in (1290, 1530):
            soundfile.write(
                folder / f"{scale}/{index}-{rpm}.wav",
                recording(rng, machine, rpm, RATE, rng.uniform(5, 7)),
                RATE,
                "FLOAT",
            )
            rows.append(f"{index}-{rpm}.wav,{label},{rpm},6205,{index},{rpm}")
    (folder / f"{scale}/manifest.csv").write_text("\n".join(rows))
    signal = recording(rng, machine, 1410, RATE, 11 * scale)
    soundfile.write(folder / f"{scale}.wav", signal, RATE, "FLOAT")
    np.savetxt(
        folder / f"{scale}.csv",
        np.c_[np.arange(len(signal)) / RATE, signal],
        "%.7f",
        ",",
        header="time (s),x",
    )


def cold_and_warm(folder: Path, arguments: str) -> list[float]:
    words = ["-c", arguments] if arguments.startswith("import") else ["-m", "bearingjax", *arguments.split()]
    seconds = []
    with tempfile.TemporaryDirectory() as cache:
        for _ in range(2):
            shutil.rmtree(folder / "out", ignore_errors=True)
            (folder / "out").mkdir()
            start = time.perf_counter()
            subprocess.run(
                [sys.executable, *words],
                cwd=folder,
                env=os.environ | {"BEARINGJAX_CACHE": cache},
                check=True,
                capture_output=True,
            )
            seconds.append(time.perf_counter() - start)
    return seconds


def main() -> None:
    print("| Command | Usual, cold | Usual, warm | Tenfold, cold | Tenfold, warm |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        for scale in (1, 10):
            write_inputs(folder, scale)
        for name, usual, tenfold in CASES:
            seconds = cold_and_warm(folder, usual)
            (folder / "out").rename(folder / name)  # later cases read the model and the workdir
            seconds += cold_and_warm(folder, tenfold) if tenfold else []
            cells = [f"{value:.2g}" if value < 10 else f"{value:.0f}" for value in seconds]
            print(f"| `{name}` | {' | '.join([*cells, '', ''][:4])} |", flush=True)


if __name__ == "__main__":
    main()
