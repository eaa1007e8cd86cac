"""Every record's points, or its features, in one flat pool that all the runs of an experiment share."""

import dataclasses
import functools
import itertools
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from bearingjax import runtime
from bearingjax.data.framing import windows_of
from bearingjax.data.splits import Segment
from bearingjax.data.windows import WindowRange
from bearingjax.errors import InputError
from bearingjax.inputs.input import Input, kinematics_of
from bearingjax.labels import Fault, class_faults, part_and_size
from bearingjax.processes import fresh_workers
from bearingjax.records import Record
from bearingjax.threads import in_chunks

MOST_VALUES = 2**30  # of the records: 4 GiB
MOST_POOL_VALUES = 2**31 - 2**28  # with synthetic windows; rounded up, it is still within 32-bit indices
_WINDOWS_WORTH_A_PROCESS = 60  # they take about as long as it takes to start


def faults_of(records: Sequence[Record], classes: Sequence[str]) -> list[Fault | None]:
    return class_faults(classes, ((record.label, record.fault) for record in records if record.label))


def classes_of(records: Sequence[Record]) -> tuple[str, ...]:
    """The records' labels: healthy first, then by part and size."""
    labels = list({record.label for record in records if record.label is not None})
    if len(labels) < 2:
        found = f"one class only, {labels[0]!r}" if labels else "no label"
        raise InputError(f"the data holds {found}; training needs two classes or more")
    faults = dict(zip(labels, faults_of(records, labels)))

    def order(label: str) -> tuple[bool, str, float, str]:
        fault, (part, size) = faults[label], part_and_size(label)
        return not (fault and fault.is_healthy), part, size or 0, label

    return tuple(sorted(labels, key=order))


def to_pool_order(input: Input, features: np.ndarray) -> np.ndarray:
    """[n, size] from [n, *shape]. A waveform's channels are interleaved, so that a window is one slice."""
    interleaved = features.swapaxes(1, 2) if input.is_waveform and input.channels > 1 else features
    return interleaved.reshape(len(features), -1)


def from_pool_order(input: Input, values: Any) -> Any:
    """The reverse of `to_pool_order`."""
    if input.is_waveform and input.channels > 1:
        return values.reshape(-1, input.points, input.channels).swapaxes(1, 2)
    return values.reshape(-1, *input.shape)


@dataclasses.dataclass(frozen=True, eq=False)
class Corpus:
    records: Sequence[Record]  # at the working rate
    classes: Sequence[str]
    input: Input
    parts: Sequence[Corpus] = ()  # of a concatenated input, where their features can be reused

    def __post_init__(self) -> None:
        for record in self.records if self.input.needs_speed else ():
            if record.rpm is None or record.bearing is None or np.isnan(record.bearing).any():
                raise InputError(
                    f"input.kind {self.input.name} needs the speed and all four fault orders, "
                    f"which {record.name} lacks"
                )
        if self.offsets[-1] > MOST_VALUES:
            raise InputError(f"the data has over {MOST_VALUES:,} points at the working rate; lower data.rate")

    @functools.cached_property
    def faults(self) -> list[Fault | None]:
        """What each class means, where that is known."""
        return faults_of(self.records, self.classes)

    @property
    def healthy(self) -> list[str]:
        return [name for name, fault in zip(self.classes, self.faults) if fault and fault.is_healthy]

    @functools.cached_property
    def _width(self) -> int:
        """The pool's values for each place where a window can start."""
        return self.input.channels if self.input.is_waveform else self.input.size

    @functools.cached_property
    def offsets(self) -> np.ndarray:
        """Where each record begins in the pool, and where the last one ends."""
        places = np.array([record.points for record in self.records])
        if not self.input.is_waveform:
            places = (places - self.input.points) // self.input.hop + 1
        return np.concatenate([[0], np.cumsum(places * self._width)])

    @functools.cached_property
    def values(self) -> list[np.ndarray]:
        """The pool, a record at a time."""
        if self.input.is_waveform:
            return [record.signal.T.ravel() for record in self.records]
        if self.parts:
            rows = [[own.reshape(-1, part.input.size) for own in part.values] for part in self.parts]
            return [np.ravel(self.input.concatenate(list(parts))) for parts in zip(*rows)]
        groups = [
            (
                windows_of(one.signal, self.input.points)[:: self.input.hop],
                kinematics_of(one.rpm, one.bearing),
            )
            for one in self.records
        ]
        return np.split(featurize_all(self.input, groups, progress=True).ravel(), self.offsets[1:-1])

    def window_range(self, segment: Segment, spacing: int) -> WindowRange:
        """The windows wholly inside a segment, which start about `spacing` points apart.

        A record without a label counts as class 0.
        """
        hop, label = self.input.hop, self.records[segment.record].label
        first, last = -(-segment.start // hop), (segment.stop - self.input.points) // hop
        step = -(-spacing // hop)
        return WindowRange(
            label=0 if label is None else self.classes.index(label),
            start=int(self.offsets[segment.record]) + first * self._width,
            windows=(last - first) // step + 1,
            stride=step * self._width,
        )

    def record_at(self, starts: np.ndarray) -> np.ndarray:
        return np.searchsorted(self.offsets, starts, side="right") - 1

    def read(self, starts: np.ndarray) -> np.ndarray:
        """[n, size]: the windows that begin at `starts` in the pool, on the host."""
        records, size = self.record_at(starts), self.input.size
        inside = starts - self.offsets[records]
        rows = [self.values[record][at : at + size] for record, at in zip(records, inside)]
        return np.array(rows, np.float32).reshape(-1, size)

    def check_room(self, room: int) -> None:
        if int(self.offsets[-1]) + room > MOST_POOL_VALUES:
            raise InputError(
                f"the data and one batch's synthetic windows are over {MOST_POOL_VALUES:,} values; "
                "lower resources.runs_per_device, train.windows or data.rate"
            )

    def pool(self, extra: Iterable[np.ndarray] = (), room: int = 0) -> np.ndarray:
        """All the values, followed by at least `room` more, which begin with `extra`."""
        size = runtime.shared_size(int(self.offsets[-1]) + room)
        # CPU devices share an aligned array, and would each copy any other.
        buffer = np.zeros(size + 16, np.float32)
        pool = buffer[-buffer.ctypes.data % 64 // 4 :][:size]
        at = 0
        for values in itertools.chain(self.values, extra):
            pool[at : at + values.size] = values.ravel()
            at += values.size
        return pool


def featurize_all(
    input: Input, groups: Sequence[tuple[np.ndarray, np.ndarray]], progress: bool = False
) -> np.ndarray:
    """The features [n, *shape] of groups of windows, each group with its kinematics, on every core."""
    if input.is_waveform:
        return np.concatenate([windows for windows, _ in groups])
    rows = [(window, kinematics) for windows, kinematics in groups for window in windows]
    is_apart = input.type.holds_the_lock

    with fresh_workers(len(rows) // _WINDOWS_WORTH_A_PROCESS if is_apart else 0) as workers:

        def compute(chosen: np.ndarray) -> Any:
            batch = map(np.stack, zip(*(rows[i] for i in chosen)))
            return workers.submit(input.features, *batch).result() if is_apart else input.features(*batch)

        return in_chunks(compute, len(rows), input.chunk, input.name if progress else "", input.is_compiled)
