"""The one record type, and what a class label says about a fault."""

import dataclasses
import re

import numpy as np

from bearingjax.bearings import Bearing

_HEALTHY_WORDS = {"healthy", "health", "normal", "good", "ok", "baseline", "nofault", "h", "n"}


@dataclasses.dataclass(frozen=True, eq=False)
class Record:
    """One channel of one labelled recording. What is not known is None."""

    signal: np.ndarray  # float32, one axis
    rate: float  # Hz
    label: str  # bundled data uses `healthy` and `<part>-<size>`, such as `inner-007` or `inner+outer-2`
    rpm: float | None = None
    bearing: Bearing | None = None
    specimen: str | None = None  # the physical bearing
    condition: str | None = None  # the operating condition
    name: str = ""  # for messages, usually the file

    @property
    def seconds(self) -> float:
        return len(self.signal) / self.rate


def is_healthy(label: str) -> bool:
    return re.sub(r"[\W_]", "", label.lower()) in _HEALTHY_WORDS


def part_and_size(label: str) -> tuple[str, float | None]:
    """`inner-007` gives ("inner", 7.0); a label that does not end in a number has no size."""
    match = re.fullmatch(r"(.*?[^\d\W_])[\W_]*(\d+(?:\.\d+)?)", label)
    return (match[1], float(match[2])) if match else (label, None)
