"""Recordings that hold the same stretch of signal, at any gain or offset: they would leak across a split."""

import collections
import dataclasses
import itertools
import sys
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from bearingjax.errors import InputError
from bearingjax.records import Record

_SAME = 0.999  # the correlation of two copies
_SHORTEST = 256


class Overlap(NamedTuple):
    """A stretch that two records share, and where it starts in each."""

    first: int
    second: int
    first_start: int
    second_start: int
    points: int


def _landmarks(signal: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Codes of 64 rises and falls, and where they begin. The content alone picks them, about one in 64."""
    codes = (signal[1:] > signal[:-1]).astype(np.uint64)
    for width in (1, 2, 4, 8, 16, 32):
        codes = codes[:-width] << np.uint64(width) | codes[width:]
    codes *= np.uint64(0x9E3779B97F4A7C15)  # mixes the bits, and keeps distinct codes distinct
    places = np.flatnonzero(codes >> np.uint64(58) == 1)
    kept, first, repeats = np.unique(codes[places], return_index=True, return_counts=True)
    return kept[repeats == 1], places[first[repeats == 1]]


def find_overlaps(records: Sequence[Record]) -> list[Overlap]:
    """In time linear in the signal: records are compared only where they share landmarks."""
    marks = [_landmarks(record.signal) for record in records]
    codes, places = (np.concatenate(column) for column in zip(*marks))
    owners = np.repeat(np.arange(len(records)), [len(own) for own, _ in marks])
    order = np.argsort(codes, kind="stable")
    shared = np.flatnonzero(np.diff(codes[order]) == 0)
    a, b = order[shared], order[shared + 1]
    votes = collections.Counter(zip(owners[a].tolist(), owners[b].tolist(), (places[a] - places[b]).tolist()))
    found: dict[tuple[int, int], Overlap] = {}
    for (first, second, shift), _ in itertools.takewhile(lambda item: item[1] >= 2, votes.most_common()):
        one, other = records[first].signal[max(shift, 0) :], records[second].signal[max(-shift, 0) :]
        points = min(len(one), len(other))
        if (
            (first, second) not in found
            and points >= _SHORTEST
            and np.corrcoef(one[:points], other[:points])[0, 1] > _SAME
        ):
            found[first, second] = Overlap(first, second, max(shift, 0), max(-shift, 0), points)
    return sorted(found.values())


def describe(records: Sequence[Record], overlap: Overlap) -> str:
    first, second = records[overlap.first], records[overlap.second]
    if overlap.points == len(first.signal) == len(second.signal):
        return f"{second.name} is a duplicate of {first.name}"
    return f"{second.name} overlaps {first.name} for {overlap.points / first.rate:.3g} s"


def without_overlaps(records: Sequence[Record], overlaps: Sequence[Overlap]) -> list[Record]:
    """Keep one copy of each shared stretch, in the longer record; a record with little else is left out."""
    bounds = [(0, len(record.signal)) for record in records]
    for overlap in overlaps:
        first, second = records[overlap.first], records[overlap.second]
        if first.label != second.label:
            raise InputError(
                f"{describe(records, overlap)}, but under two labels: {second.label!r} and {first.label!r}"
            )
        print(f"{describe(records, overlap)}; only one copy is used", file=sys.stderr)
        index, start = (
            (overlap.first, overlap.first_start)
            if len(first.signal) < len(second.signal)
            else (overlap.second, overlap.second_start)
        )
        low, high = bounds[index]
        bounds[index] = (low, min(high, start)) if start else (max(low, overlap.points), high)
    return [
        dataclasses.replace(record, signal=record.signal[low:high])
        for record, (low, high) in zip(records, bounds)
        if high - low >= 0.2 * len(record.signal)
    ]
