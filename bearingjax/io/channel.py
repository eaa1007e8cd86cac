"""What every reader returns, and the checks on samples that all formats share."""

import contextlib
import dataclasses
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from bearingjax.errors import InputError, one_line

MAX_SAMPLES = 250_000_000  # 1 GB as float32; 81 minutes at 51.2 kHz
MAX_MEGABYTES = 2000  # of a binary file, and of the arrays that it unpacks to


class Rate(NamedTuple):
    source: str  # where the file states it
    hertz: float
    rounding: float = 0.0  # the relative error that the written digits allow


@dataclasses.dataclass(frozen=True, eq=False)
class Channel:
    """`load` and `rates` run for the chosen channels only, so the others may be damaged."""

    name: str
    load: Callable[[], np.ndarray]
    rates: Callable[[], list[Rate]]  # the most exact first
    unit: str = ""
    is_flat: bool = False
    is_short: bool = False

    def with_rates(self, stated: list[Rate]) -> Channel:
        return dataclasses.replace(self, rates=lambda: stated + self.rates())


def check_megabytes(size: int, limit: float | None = None) -> None:
    """`size` is in bytes: of a file, or of its contents as its header gives them."""
    if size / 1e6 > (limit := limit or MAX_MEGABYTES):
        raise InputError(f"it holds {size / 1e6:,.0f} MB, over this format's limit of {limit:,} MB; split it")


def check_arrays(headers: Iterable[tuple[Sequence[int], int]]) -> None:
    """Refuses arrays past the limits, from each one's shape and bytes an item, before any is unpacked."""
    size = 0
    for shape, item_size in headers:
        check_length(max(shape, default=0))
        size += math.prod(shape) * item_size
    check_megabytes(size)


def check_length(samples: int) -> None:
    if samples > MAX_SAMPLES:
        raise InputError(f"it has {samples:,} samples a channel, over the limit of {MAX_SAMPLES:,}; split it")


def as_samples(values: np.ndarray) -> np.ndarray:
    """Finite float32 samples."""
    if not len(values):
        raise InputError("it holds no samples")
    check_length(len(values))
    with np.errstate(over="ignore"):
        samples = np.require(values, np.float32, ["C", "W", "E"])
    # The extremes carry any NaN, without a mask as long as the signal.
    if not np.isfinite([samples.min(), samples.max()]).all():
        first = int(np.argmin(np.isfinite(samples)))
        raise InputError(f"sample {first + 1} is {values[first]}, which is not a usable number")
    return samples


@contextlib.contextmanager
def reading(path: Path) -> Iterator[None]:
    """Turns whatever goes wrong with a file into one line that names it."""
    try:
        if not path.is_file():
            raise InputError("it is a folder, not a file" if path.is_dir() else "no such file")
        if not path.stat().st_size:
            raise InputError("the file is empty")
        yield
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    except (PermissionError, MemoryError) as error:
        raise InputError(f"{path}: cannot read it ({error!r})") from error
    except Exception as error:  # the format libraries answer damage with every kind of exception
        cause = one_line(error)[:160] or type(error).__name__
        raise InputError(f"{path}: truncated, damaged or not a {path.suffix} file ({cause})") from error
