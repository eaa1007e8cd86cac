"""What every reader returns, and the checks on samples that all formats share."""

import contextlib
import dataclasses
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np

from bearingjax.errors import InputError, one_line

MAX_SAMPLES = 250_000_000  # 1 GB as float32; 81 minutes at 51.2 kHz

Rates = dict[str, float]  # Hz, by where the file states it, the most exact first


@dataclasses.dataclass(frozen=True)
class Channel:
    """`load` runs for the chosen channel only, so the others cost no memory and may be damaged."""

    name: str
    load: Callable[[], tuple[np.ndarray, Rates]]
    unit: str = ""
    unlikely: bool = False  # flat, or a few values beside long channels

    def with_rates(self, stated: Rates) -> "Channel":
        def load() -> tuple[np.ndarray, Rates]:
            values, rates = self.load()
            return values, stated | rates

        return dataclasses.replace(self, load=load)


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
