"""Splits of recordings into segments. Windows are cut afterwards, inside a segment, so none can leak."""

import fnmatch
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from bearingjax.data.folds import WITHIN_RECORDS, values_of
from bearingjax.errors import InputError
from bearingjax.records import Record
from bearingjax.settings import Split


class Segment(NamedTuple):
    """The points `start` to `stop` of one record."""

    record: int
    start: int
    stop: int

    @property
    def points(self) -> int:
        return self.stop - self.start


class Segments(NamedTuple):
    train: list[Segment]
    validation: list[Segment]
    test: list[Segment]
    unlabelled: list[Segment]  # records without a label, and what `split.adapt` takes from the test


def matching(names: Sequence[str], patterns: str, setting: str) -> list[str]:
    """The names that fit any of a setting's patterns, which are separated by commas. Each must fit some."""
    found = []
    for pattern in filter(None, map(str.strip, patterns.split(","))):
        matches = [name for name in names if fnmatch.fnmatchcase(name.lower(), pattern.lower())]
        if not matches:
            raise InputError(f"the {setting} pattern {pattern!r} matches none of: {', '.join(names)}")
        found += matches
    return found


def check_lengths(records: Sequence[Record], points: int) -> None:
    for record in records:
        if record.points < points:
            raise InputError(
                f"{record.name or 'a record'} lasts {record.seconds:.3g} s, "
                f"which is shorter than one window of {points / record.rate:.3g} s"
            )


def source_records(records: Sequence[Record], split: Split, held_out: frozenset[int]) -> list[int]:
    """Those that a fold may learn labels from: not held out, and in a group that `split.sources` names."""
    named = split.sources and matching(values_of(records, split.protocol), split.sources, "split.sources")
    return [
        index
        for index, record in enumerate(records)
        if record.label is not None
        and index not in held_out
        and (not named or (record.group(split.protocol) or "") in named)
    ]


def split_records(
    records: Sequence[Record], split: Split, held_out: frozenset[int], min_segment: int, seed: int
) -> Segments:
    """One fold's segments, each at least `min_segment` points long. `held_out` are its test records."""
    check_lengths(records, min_segment)
    rng = np.random.default_rng([seed, 0])
    test = split.test if split.protocol in WITHIN_RECORDS else 0.0
    shares = np.array([(1 - test) * (1 - split.validation), (1 - test) * split.validation, test])
    sources = set(source_records(records, split, held_out))
    parts = Segments([], [], [], [])
    uncut: dict[str, list[Segment]] = {}
    for index, record in enumerate(records):
        whole = Segment(index, 0, record.points)
        if record.label is None:
            parts.unlabelled.append(whole)
        elif index in held_out:
            parts.test.append(whole)
        elif index not in sources:
            continue
        elif split.protocol == "shuffled":
            starts = range(0, record.points - min_segment + 1, max(min_segment // 2, 1))
            uncut.setdefault(record.label, []).extend(Segment(index, at, at + min_segment) for at in starts)
        elif record.points * shares[shares > 0].min() < min_segment + 1:
            uncut.setdefault(record.label, []).append(whole)
        else:
            for part, start, stop in _cuts(record.points, shares, rng.permutation(3)):
                parts[part].append(Segment(index, start, stop))
    # Recordings too short to cut, and the windows of `shuffled`, are dealt out whole.
    for pieces in uncut.values():
        order = rng.permutation(len(pieces))
        for part, start, stop in _cuts(len(pieces), shares, np.arange(3)):
            parts[part].extend(pieces[i] for i in sorted(order[start:stop]))
    if split.sources and not parts.train:
        raise InputError("split.sources names only what is held out, which leaves nothing to train on")
    for name, segments, needed in zip(parts._fields, parts, [True, True, test > 0]):
        if needed and not segments:
            raise InputError(
                f"the recordings are too short to leave a {name} segment of one window "
                f"({min_segment / records[0].rate:.3g} s): use a shorter window or more data"
            )
    return parts


def with_adaptation(parts: Segments, share: float, min_segment: int, seed: int) -> Segments:
    """Moves a share of the test signal to the unlabelled segments."""
    test, unlabelled = set_apart(parts.test, share, min_segment, np.random.default_rng([seed, 6]))
    return parts._replace(test=test, unlabelled=parts.unlabelled + unlabelled)


def set_apart(
    segments: Sequence[Segment], share: float, min_segment: int, rng: np.random.Generator
) -> tuple[list[Segment], list[Segment]]:
    """What is left of some segments, and a share of them, taken without a look at their labels."""
    shares, uncut = np.array([1 - share, share]), []
    halves: tuple[list[Segment], list[Segment]] = ([], [])
    for segment in segments:
        if segment.points * shares.min() < min_segment + 1:
            uncut.append(segment)
            continue
        for half, start, stop in _cuts(segment.points, shares, rng.permutation(2)):
            halves[half].append(Segment(segment.record, segment.start + start, segment.start + stop))
    order = rng.permutation(len(uncut))
    for half, start, stop in _cuts(len(uncut), shares, np.arange(2)):
        halves[half].extend(uncut[i] for i in sorted(order[start:stop]))
    return halves


def _cuts(total: int, shares: np.ndarray, order: np.ndarray) -> list[tuple[int, int, int]]:
    """(part, start, stop) of each part that gets any of `total`, laid out in `order`."""
    edges = np.round(total * np.cumsum([0, *shares[order]]) + 1e-9).astype(int).tolist()
    if total == 1:
        return [(0, 0, 1)]
    return [(int(part), start, stop) for part, start, stop in zip(order, edges, edges[1:]) if stop > start]
