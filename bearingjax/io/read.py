"""The one function through which every command reads a recording."""

import dataclasses
import importlib
from pathlib import Path

import numpy as np

from bearingjax.errors import InputError
from bearingjax.io.channel import as_samples, reading
from bearingjax.io.choice import choose
from bearingjax.io.rates import settle

# Each is a module of this package with `channels(path)`, imported on use because some are slow to import.
_READERS = {
    ".mat": "matlab",
    ".npy": "arrays",
    ".npz": "arrays",
    ".wav": "wav",
    ".flac": "wav",
    ".tdms": "tdms",
    ".uff": "uff",
    ".unv": "uff",
    ".lvm": "lvm",
    ".parquet": "parquet",
    **dict.fromkeys((".csv", ".tsv", ".txt", ".dat", ".asc"), "text"),
}
SUFFIXES = tuple(_READERS)

# Text takes about 16 times its size in memory. Sound is read in blocks, so only its length counts.
_MAX_MEGABYTES = {"text": 150, "lvm": 150, "wav": float("inf")}
_MAX_BINARY_MEGABYTES = 2000


@dataclasses.dataclass(frozen=True, eq=False)
class Signal:
    samples: np.ndarray  # float32, one axis, finite
    rate: float  # Hz
    channel: str
    channels: list[str]  # all of the file's, without time and index columns


def read_signal(path: str | Path, channel: str | int | None = None, rate: float | None = None) -> Signal:
    """One channel of a recording. `channel` is a name or a number from 1; `rate` is in Hz."""
    path = Path(path)
    with reading(path):
        # Loggers often name text files by the time alone, as in 2024.02.12.10.32.39.
        is_bare = not path.suffix[1:] or path.suffix[1:].isdecimal()
        reader = "text" if is_bare else _READERS.get(path.suffix.lower())
        if reader is None:
            raise InputError(f"cannot read {path.suffix} files; the formats are {' '.join(SUFFIXES)}")
        megabytes, limit = path.stat().st_size / 1e6, _MAX_MEGABYTES.get(reader, _MAX_BINARY_MEGABYTES)
        if megabytes > limit:
            raise InputError(f"{megabytes:,.0f} MB is over this format's limit of {limit:,} MB; split it")
        channels = importlib.import_module(f"bearingjax.io.{reader}").channels(path)
        chosen = choose(channels, channel)
        values, rates = chosen.load()
        return Signal(as_samples(values), settle(rates, rate), chosen.name, [c.name for c in channels])
